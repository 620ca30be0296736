"""Small copies of photographs, for a page that was asked to hold them."""

import base64
import hashlib
import io
from pathlib import Path

from PIL import Image

from dermhouse.errors import DermhouseError
from dermhouse.photos import open_photo

SIDE = 128


def thumbnail(path: str, sha256: str) -> str | None:
    """A data URI of the pixels alone, or None if the file is no longer the one that was scored."""
    try:
        data = Path(path).read_bytes()
        if hashlib.sha256(data).hexdigest() != sha256:
            return None
        photo = open_photo(data, at_least=SIDE)
    except OSError, DermhouseError:
        return None
    photo.thumbnail((SIDE, SIDE))
    # A new image, since Pillow carries a JPEG's comment over, and that may name the patient.
    pixels, file = Image.frombytes("RGB", photo.size, photo.tobytes()), io.BytesIO()
    pixels.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
