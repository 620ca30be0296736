"""From a decoded photograph to the pixels that an encoder takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dermhouse.errors import DermhouseError

type Pixels = NDArray[np.uint8]  # height × width × RGB, or a batch of those
type Colour = tuple[float, float, float]

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP_MEAN, CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Resize, take the centre, scale to 0-1, subtract `mean` and divide by `std`."""

    resize: int | tuple[int, int] = (224, 224)  # the shorter side, or the height and width to squash to
    crop: tuple[int, int] = (224, 224)  # height and width
    interpolation: str = "bilinear"
    mean: Colour = IMAGENET_MEAN
    std: Colour = IMAGENET_STD
    like_transformers: bool = False  # its processors resize with PyTorch, not Pillow, and round a crop's corner down

    def __post_init__(self) -> None:
        if self.interpolation.upper() not in Image.Resampling.__members__:
            raise DermhouseError(f"interpolation is {self.interpolation!r}; use bilinear, bicubic, lanczos or nearest.")
        if np.any(np.less(self.resize, self.crop)):
            raise DermhouseError(f"A crop of {self.crop} does not fit in an image resized to {self.resize}.")

    @property
    def decode_at_least(self) -> int:
        """The shorter side to which a large JPEG may be reduced while it is decoded.

        Closer to the final size, the decoder's crude filter shows in the vectors: ResNet-50's mean cosine is 0.999
        from 756 pixels and as low as 0.987 from 378. Encoders of the usual size share one value, and so one decoding.
        """
        side = int(np.max(self.resize))
        return 720 if side <= 256 else 3 * side

    def fit(self, image: Image.Image, *, exact: bool = True) -> Pixels:
        """The resized and cropped pixels. Unless `exact`, PyTorch's faster resizing stands in for Pillow's."""
        height, width = self._resized(image)
        if self.interpolation in ("bilinear", "bicubic") and (self.like_transformers or not exact):
            pixels = _resize_with_torch(image, height, width, self.interpolation)
        else:
            pixels = np.asarray(image.resize((width, height), Image.Resampling[self.interpolation.upper()]))
        to_pixel = int if self.like_transformers else round
        top, left = to_pixel((height - self.crop[0]) / 2), to_pixel((width - self.crop[1]) / 2)
        return pixels[top : top + self.crop[0], left : left + self.crop[1]]

    def _resized(self, image: Image.Image) -> tuple[int, int]:
        if not isinstance(self.resize, int):
            return self.resize
        shorter, longer = sorted(image.size)
        scaled = int(self.resize * longer / shorter)
        return (self.resize, scaled) if image.height == shorter else (scaled, self.resize)


def _resize_with_torch(image: Image.Image, height: int, width: int, mode: str) -> Pixels:
    import torch

    batch = torch.from_numpy(np.array(image))[None].permute(0, 3, 1, 2)
    resized = torch.nn.functional.interpolate(batch, (height, width), mode=mode, antialias=True)
    return resized[0].permute(1, 2, 0).numpy()


def reference_photo() -> Image.Image:
    """A fixed picture, roughly a lesion on skin, on which two ways of computing a vector can be compared."""
    random = np.random.default_rng(0)
    y, x = np.ogrid[:301, :410]
    lesion = np.exp(-((((x - 190) / 90) ** 2 + ((y - 140) / 70) ** 2) ** 2))[..., None]
    mottle = Image.fromarray(random.integers(0, 50, (30, 41), dtype=np.uint8)).resize((410, 301))
    texture = np.asarray(mottle)[..., None] + random.normal(0, 4, (301, 410, 3))
    return Image.fromarray(((190, 140, 125) - lesion * (95, 90, 85) + texture).clip(0, 255).astype(np.uint8))
