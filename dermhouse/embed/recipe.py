"""What training takes and gives."""

from dataclasses import dataclass
from pathlib import Path

from dermhouse.errors import DermhouseError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to fine-tune the baseline. The defaults are the paper's."""

    backbone: str = "resnet50.tv2_in1k"  # timm's name for torchvision's IMAGENET1K_V2
    epochs: int = 15
    image_size: int = 224
    batch_size: int = 64
    learning_rate: float = 1e-4
    seed: int = 42

    def __post_init__(self) -> None:
        for name, least in {"epochs": 1, "image_size": 32, "batch_size": 4, "seed": 0}.items():
            if getattr(self, name) < least:
                raise DermhouseError(f"{name.replace('_', ' ')} must be at least {least}, not {getattr(self, name)}.")
        if not self.learning_rate > 0:
            raise DermhouseError(f"learning rate must be positive, not {self.learning_rate}.")


@dataclass(frozen=True)
class Trained:
    """A finished run."""

    weights: Path
    history: list[float]  # validation balanced accuracy after each epoch
    best_epoch: int  # the epoch whose weights were kept, counted from 1
    unreadable: dict[int, str]  # the images left out: index -> reason
