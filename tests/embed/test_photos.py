import io
import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from dermhouse.errors import DermhouseError
from dermhouse.photos import open_photo, open_photo_sizes
from tests.embed.conftest import draw

PICTURE = draw(0, (96, 64))
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP"]


def encode(image, format, **options):
    pillow_heif.register_heif_opener()
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def assert_shows(photo, expected, tolerance=4):
    assert (photo.mode, photo.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(photo, float) - np.asarray(expected.convert("RGB"), float)).mean() <= tolerance


@pytest.mark.parametrize("format", [*FORMATS, "GIF"])
def test_formats(format):
    assert_shows(open_photo(encode(PICTURE, format)), PICTURE, tolerance=6)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize(
    ("orientation", "as_stored"),
    {
        1: lambda pixels: pixels,
        2: np.fliplr,
        3: lambda pixels: np.rot90(pixels, 2),
        4: np.flipud,
        5: lambda pixels: pixels.swapaxes(0, 1),
        6: np.rot90,
        7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
        8: lambda pixels: np.rot90(pixels, -1),
    }.items(),
)
def test_photo_is_turned_upright_once(format, orientation, as_stored):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(as_stored(np.asarray(PICTURE)))
    assert_shows(open_photo(encode(stored, format, exif=exif.tobytes())), PICTURE)


def test_damaged_metadata_does_not_lose_the_photo():
    assert_shows(open_photo(encode(PICTURE, "PNG", exif=b"Exif\0\0not a directory")), PICTURE, 0)


@pytest.mark.parametrize(("mode", "format"), [("L", "JPEG"), ("LA", "PNG"), ("P", "PNG"), ("1", "TIFF")])
def test_grey_and_palette(mode, format):
    assert_shows(open_photo(encode(PICTURE.convert(mode), format)), PICTURE.convert(mode))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk(format):
    assert_shows(open_photo(encode(PICTURE.convert("CMYK"), format)), PICTURE)


@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_16_bit_grey_keeps_its_shades(format, dtype):
    grey = PICTURE.convert("L")
    deep = Image.fromarray((np.asarray(grey, np.uint16) * 257).astype(dtype))
    assert_shows(open_photo(encode(deep, format)), grey, 0)


def png(width, height, depth, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_16_bit_colour():
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in np.asarray(PICTURE, np.uint16) * 257)
    assert_shows(open_photo(png(*PICTURE.size, 16, rows)), PICTURE, 0)


def test_transparency_is_laid_on_white():
    image = Image.new("RGBA", (3, 1))
    image.putdata([(10, 20, 30, 255), (0, 0, 0, 0), (0, 0, 0, 51)])
    assert np.asarray(open_photo(encode(image, "PNG"))).tolist() == [[[10, 20, 30], [255] * 3, [204] * 3]]
    palette = encode(Image.new("P", (1, 1)), "PNG", transparency=0)
    assert open_photo(palette).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_truncated(format, kept):
    data = encode(PICTURE, format)
    with pytest.raises(DermhouseError, match="truncated"):
        open_photo(data[: int(kept * len(data))], at_least=8)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X", "Mac"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 10 10\n", "not a JPEG"),
        (png(12_000, 11_000, 8, b""), "120 megapixels"),
        (png(60_000, 60_000, 8, b""), "120 megapixels"),
        (encode(PICTURE.convert("F"), "TIFF"), "32-bit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_faults(data, reason):
    with pytest.raises(DermhouseError, match=reason):
        open_photo(data)


def test_heic_without_its_library(monkeypatch):
    data = encode(PICTURE, "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(DermhouseError, match="pip install pillow-heif"):
        open_photo(data)


@pytest.mark.parametrize(
    ("size", "at_least", "decoded"),
    [((800, 640), 80, (100, 80)), ((800, 640), 81, (200, 160)), ((802, 640), 80, (401, 320)), ((801, 640), 80, None)],
)
def test_reduction_keeps_enough_pixels_and_the_aspect_ratio(size, at_least, decoded):
    assert open_photo(encode(draw(0, size), "JPEG"), at_least=at_least).size == (decoded or size)


def test_sizes_share_a_decoding_where_they_can():
    photos = open_photo_sizes(encode(PICTURE, "JPEG"), {None, 60, 16})
    assert photos[None] is photos[60]
    assert (photos[None].size, photos[16].size) == ((96, 64), (24, 16))
