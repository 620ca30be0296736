"""A loaded encoder, whichever library it came from."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from dermhouse.embed.preprocessing import Preprocessing, reference_photo
from dermhouse.embed.records import Description
from dermhouse.errors import DermhouseError


class Encoder(nn.Module):
    """Maps a batch of fitted pixels (bytes; image, height, width, RGB) to float32 vectors.

    `embed(model, batch)` gives the vectors of a normalised batch. `variant` says in words whatever decides them
    besides the weights and the preprocessing, above all the pooling.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        model: nn.Module,
        preprocessing: Preprocessing,
        *,
        variant: str,
        embed: Callable[[Any, Tensor], Tensor] = nn.Module.__call__,
        revision: str | None = None,
    ) -> None:
        super().__init__()
        self.model, self.embed = model, embed
        self.preprocessing, self.variant, self.revision = preprocessing, variant, revision
        for name, values in {"mean": preprocessing.mean, "std": preprocessing.std}.items():
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)
        self.float().eval().requires_grad_(False)
        self.reference_pixels = preprocessing.fit(reference_photo())[None].copy()
        vectors = self(torch.from_numpy(self.reference_pixels))
        if vectors.ndim != 2 or len(vectors) != 1 or not vectors.isfinite().all():
            raise ValueError(f"one image gave an output of shape {tuple(vectors.shape)}, not one finite vector")
        self.reference_vector = vectors[0].numpy()
        self.width = len(self.reference_vector)

    def normalise(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std

    def forward(self, pixels: Tensor) -> Tensor:
        return self.embed(self.model, self.normalise(pixels)).float()

    def check_preprocessing(self, published: Callable[[Image.Image], Tensor]) -> None:
        """Refuse a model whose `published` preprocessing has a step that `Preprocessing` has not."""
        theirs, ours = published(reference_photo()), self.normalise(torch.from_numpy(self.reference_pixels))[0]
        # Resizing in floats, as some processors do, differs by rounding: under one grey level on average.
        if theirs.shape != ours.shape or ((theirs - ours) * self.std).abs().mean() > 1:
            raise DermhouseError(
                "This model's preprocessing is more than a resize, a centre crop and a normalisation, so dermhouse "
                "would get its vectors wrong. Wrap it with `register_encoder`, or use `import-embeddings`."
            )

    def describe(self) -> Description:
        return Description(self.preprocessing, self.identity(), self.revision, self.reference_vector.tolist())

    def identity(self) -> str:
        """A digest of all that decides a vector. It leaves out the tensors' names, which libraries change."""
        digest = hashlib.sha256(json.dumps([self.variant, asdict(self.preprocessing)]).encode())
        for name, tensor in self.model.state_dict().items():
            if not name.endswith("num_batches_tracked"):
                digest.update(tensor.cpu().contiguous().numpy().reshape(-1).data)
        return digest.hexdigest()
