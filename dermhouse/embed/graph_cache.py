"""Converted encoders, kept beside the hub's cache, so that a small job need not import and convert its model again.

Only a hub's model is kept. Its commit says what its weights are, and they hold nothing of the user's patients.
"""

import hashlib
import json
import zipfile
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.embed.records import Description
from dermhouse.embed.registry import BASELINE, USER_ENCODERS, EncoderSpec
from dermhouse.machine import replacing

_LIBRARIES = ("torch", "torchvision", "timm", "transformers", "open_clip_torch", "openvino", "pillow", "numpy")


class Kept(NamedTuple):
    description: Description
    layers: bytes
    weights: bytes


def find(spec: EncoderSpec) -> Kept | None:
    """None unless it is whole, and was made by this code from the commit that the hub's cache still has as current."""
    if not is_from_hub(spec):
        return None
    with suppress(OSError, zipfile.BadZipFile, KeyError), zipfile.ZipFile(_file(spec)) as archive:
        if archive.read("maker") != _maker():
            return None
        fields = json.loads(archive.read("description"))
        current = (ref.read_text() for ref in Path(constants.HF_HUB_CACHE).glob("models--*/refs/main"))
        if fields["revision"] in current:
            steps = {name: tuple(x) if isinstance(x, list) else x for name, x in fields["preprocessing"].items()}
            description = Description(**fields | {"preprocessing": Preprocessing(**steps)})  # type: ignore[arg-type]
            return Kept(description, archive.read("graph.xml"), archive.read("graph.bin"))
    return None


def keep(spec: EncoderSpec, kept: Kept) -> None:
    """In place of any earlier one. A cache that cannot be written costs only time."""
    with suppress(OSError):
        _file(spec).parent.mkdir(parents=True, exist_ok=True)
        with replacing(_file(spec)) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("maker", _maker())
            archive.writestr("description", json.dumps(asdict(kept.description)))
            archive.writestr("graph.xml", kept.layers)
            archive.writestr("graph.bin", kept.weights)


def is_from_hub(spec: EncoderSpec) -> bool:
    return spec.weights is None and spec.name not in (BASELINE, *USER_ENCODERS) and isinstance(spec.locate()[1], str)


def _file(spec: EncoderSpec) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "dermhouse", hashlib.sha256(spec.name.encode()).hexdigest()[:32] + ".zip")


@cache
def _maker() -> bytes:
    """A digest of the code and the libraries that load and convert a model."""
    versions = [[each.version for each in distributions(name=name)] for name in _LIBRARIES]
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return hashlib.sha256(repr([versions, code]).encode()).digest()
