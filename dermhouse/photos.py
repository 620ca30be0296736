"""Photographs as they come, decoded to upright 8-bit RGB."""

import io
import warnings

from PIL import ExifTags, Image, UnidentifiedImageError

from dermhouse.errors import DermhouseError

MAX_PIXELS = 120_000_000  # admits a 108-megapixel phone camera, and takes half a gigabyte to decode
MAX_ASPECT = 100  # enlarging a thinner sliver for an encoder could take gigabytes

# Pillow knows dozens more, one of which (EPS) it reads by running a program.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF")
_TOO_LARGE = f"the image is past the limit of {MAX_PIXELS // 10**6} megapixels"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# MAX_PIXELS replaces this warning, which starts at 89 megapixels.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_photo(data: bytes, *, at_least: int | None = None) -> Image.Image:
    """The photograph in `data`, upright and in RGB, or a DermhouseError that says why there is none.

    With `at_least`, a JPEG is decoded at a half, a quarter or an eighth of its size, which is several times
    faster, provided that its shorter side keeps that many pixels.
    """
    return open_photo_sizes(data, {at_least})[at_least]


def open_photo_sizes(data: bytes, sizes: set[int | None]) -> dict[int | None, Image.Image]:
    """What `open_photo` gives for each `at_least` in `sizes`, decoding once wherever they agree."""
    try:
        header = _open(data)
        factors = {size: _reduction(header, size) for size in sizes}
        distinct = set(factors.values())
        decoded = {factor: _decode(header if len(distinct) == 1 else _open(data), factor) for factor in distinct}
    except (DermhouseError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise DermhouseError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise DermhouseError(_what_it_is_instead(data)) from error
    except ImportError as error:
        raise DermhouseError("reading HEIC needs pillow-heif: pip install pillow-heif") from error
    except Exception as error:  # each decoder has its own ways to fail on bad bytes
        raise DermhouseError(f"the image is truncated or damaged ({str(error).strip()})") from error
    return {size: decoded[factor] for size, factor in factors.items()}


def _open(data: bytes) -> Image.Image:
    if data[4:8] == b"ftyp" and data[8:11] != b"avi":
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    image = Image.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in Image.OPEN])
    if image.width * image.height > MAX_PIXELS:
        raise DermhouseError(f"{_TOO_LARGE} ({image.width}×{image.height})")
    if max(image.size) > MAX_ASPECT * min(image.size):
        raise DermhouseError(f"the image is a sliver of {image.width}×{image.height} pixels")
    return image


def _what_it_is_instead(data: bytes) -> str:
    if not data:
        return "the file is empty"
    if data.startswith(b"\x00\x05\x16\x07"):
        return "the file is a Mac's `._` companion, not an image"
    if any(tag in data[:1024].lower() for tag in (b"<html", b"<!doctype html")):
        return "the file is a web page, not an image"
    return "the file is not a JPEG, PNG, WebP, TIFF, HEIC, AVIF, BMP or GIF image, or is truncated or damaged"


def _reduction(image: Image.Image, at_least: int | None) -> int:
    if at_least is None or image.format not in ("JPEG", "MPO"):
        return 1
    # A factor that leaves a remainder would change the aspect ratio, and with it where a later crop falls.
    exact = (factor for factor in (8, 4, 2) if image.width % factor == image.height % factor == 0)
    return next((factor for factor in exact if min(image.size) // factor >= at_least), 1)


def _decode(image: Image.Image, reduction: int) -> Image.Image:
    if reduction > 1:
        image.draft(None, (image.width // reduction, image.height // reduction))
    image.load()
    turn = _TURNS.get(_orientation(image))
    image = _to_rgb(image)
    return image if turn is None else image.transpose(turn)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to lose sound pixels
        return 1


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F"):
        raise DermhouseError("the image has signed or 32-bit samples, whose range is unknown; save it with 8 or 16")
    if image.mode.startswith("I;16"):  # convert() alone would clip nearly every pixel to white
        image = image.convert("I").point(lambda value: value / 257 + 0.5).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
