"""Which encoders there are, and what is known of each without loading it."""

import difflib
import hashlib
import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dermhouse.embed.preprocessing import CLIP_MEAN, CLIP_STD, Preprocessing
from dermhouse.errors import DermhouseError

DEFAULT_ENCODER = "hf:facebook/dinov2-small"
BASELINE = "cancer-baseline"
LIBRARIES = ("timm", "hf", "open_clip")

type Build = Callable[[], tuple[Any, Preprocessing]]


@dataclass(frozen=True)
class Overlap:
    """A dataset that is known or reported to be in an encoder's pretraining, in whole or in part."""

    dataset: str
    note: str
    source: str


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A published encoder."""

    name: str
    library: str
    weights: str  # the hub repository
    width: int
    description: str
    licence: str
    gated: bool
    preprocessing: Preprocessing | None = None  # None for the model's own
    overlaps: tuple[Overlap, ...] = ()

    @property
    def page(self) -> str:
        return f"https://huggingface.co/{self.weights}"


_DERMA_JEPA = "https://github.com/AbdelStark/derma-jepa/blob/e299594a8c2afffd884d06e74e28dfea5a9d39af/docs"
_DERM1M_AUDIT = f"{_DERMA_JEPA}/audits/derm1m-ham10000-overlap-audit.md"

REGISTRY = {
    entry.name: entry
    for entry in (
        Entry(
            name="dermlip",
            library="open_clip",
            weights="redlessone/DermLIP_ViT-B-16",
            width=512,
            description="CLIP ViT-B/16 trained on Derm1M, a million dermatology image-text pairs",
            licence="see its page; its training data is CC BY-NC 4.0",
            gated=True,
            overlaps=(
                Overlap(
                    "scin",
                    "SCIN is reported to be one of the two public datasets in Derm1M, which DermLIP was trained on.",
                    f"{_DERMA_JEPA}/experiments/EXP-008-ham10000-jepa-biomedclip-backbone-v1.md",
                ),
                Overlap(
                    "isic2019",
                    "An independent audit reports 14,364 ISIC Archive images in Derm1M, which DermLIP was trained on. "
                    "How many of them are in ISIC 2019 is not known.",
                    _DERM1M_AUDIT,
                ),
                Overlap(
                    "ham10000",
                    "An independent audit reports at least 13 HAM10000 images, as journal figures, in Derm1M, "
                    "which DermLIP was trained on.",
                    _DERM1M_AUDIT,
                ),
            ),
        ),
        Entry(
            name="monet",
            library="hf",
            weights="chanwkim/monet",
            width=1024,
            description="CLIP ViT-L/14 trained on 105,550 dermatology images and texts from the medical literature",
            licence="see its page; reported as CC BY-NC-SA 4.0",
            gated=False,
            preprocessing=Preprocessing(mean=CLIP_MEAN, std=CLIP_STD),  # the paper's; MONET's authors use ImageNet's
        ),
        Entry(
            name="dinov3",
            library="hf",
            weights="facebook/dinov3-vitb16-pretrain-lvd1689m",
            width=768,
            description="ViT-B/16, self-supervised on 1.7 billion general images",
            licence="DINOv3 License",
            gated=True,
            preprocessing=Preprocessing(),
        ),
    )
}

USER_ENCODERS: dict[str, Build] = {}


@dataclass(frozen=True)
class EncoderSpec:
    """An encoder to load. `weights` is a registry entry's local folder, or the file that training wrote."""

    name: str
    weights: Path | None = None

    def locate(self) -> tuple[str, str | Path]:
        """The library that reads this encoder, and what it reads: a local path, or a name for the library."""
        if self.name in REGISTRY:
            entry = REGISTRY[self.name]
            return entry.library, entry.weights if self.weights is None else Path(self.weights)
        library, _, source = self.name.partition(":")
        path = source.removeprefix("local-dir:")
        # os.path, unlike Path, takes a name that is too long, or a ~ that names nobody, for a folder that is not there.
        expanded = os.path.expanduser(path)  # noqa: PTH111
        if path != source or path.startswith((".", "/", "~")) or os.path.isdir(expanded):  # noqa: PTH112
            return library, Path(expanded)
        return library, source.removeprefix("hf-hub:")


def register_encoder(name: str, build: Build) -> None:
    """Make your own encoder available under `name`, in this process.

    `build()` returns a PyTorch module and its `Preprocessing`. The module maps a normalised float batch
    (image, RGB, height, width) to one vector per image.
    """
    if not name.strip() or ":" in name or name in (*REGISTRY, BASELINE):
        raise DermhouseError(f"{name!r} cannot name your encoder. Choose a name that is not built in and has no colon.")
    if not callable(build) or hasattr(build, "state_dict"):
        raise DermhouseError(f"To register {name}, pass a function that returns (module, Preprocessing).")
    USER_ENCODERS[name] = build


def check_name(name: str) -> None:
    """Refuse a name that no encoder could have, and suggest what was meant."""
    known = [*REGISTRY, BASELINE, *USER_ENCODERS]
    library, _, source = name.partition(":")
    if name in known or (library in LIBRARIES and source.strip()):
        return
    if source:
        near = [f"{match}:{source}" for match in difflib.get_close_matches(library.lower(), LIBRARIES, n=1)]
    else:
        near = [f"hf:{name}"] if "/" in name else difflib.get_close_matches(name.lower(), known)
    raise DermhouseError(
        f"There is no encoder {name!r}. {did_you_mean(near)}"
        f"Use {', '.join(known)}, timm:NAME, hf:REPO_OR_FOLDER or open_clip:NAME."
    )


def did_you_mean(near: list[str]) -> str:
    return f"Did you mean {' or '.join(near)}? " if near else ""


def require_extra(*modules: str) -> None:
    """Say what to install if PyTorch and the model libraries, or one of `modules`, are missing."""
    missing = [name for name in ("torch", "timm", "transformers", *modules) if importlib.util.find_spec(name) is None]
    if missing:
        raise DermhouseError(
            f"This needs the extra `embed` ({', '.join(missing)} not installed). "
            "In a clone of dermhouse, run: pip install '.[embed]'"
        )


def local_stamp(spec: EncoderSpec) -> str | None:
    """A stamp that changes when the encoder's local files do; None if it has none, or they are gone."""
    source = spec.locate()[1] if spec.weights is None else Path(spec.weights)
    if not isinstance(source, Path):
        return None
    files = [file for file in (sorted(source.glob("[!.]*")) if source.is_dir() else [source]) if file.is_file()]
    facts = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16] if facts else None
