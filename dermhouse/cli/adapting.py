"""The commands that fit and apply classifiers, and find similar images."""

from pathlib import Path
from typing import Any

from click import Choice, argument, option

from dermhouse.embed.recipe import Recipe
lazy from dermhouse.commands import Warehouse

from .app import DEVICE, ENCODER, FORMAT, PATH, PROTOCOL, TARGET, command
lazy from . import classifiers


@command(
    PROTOCOL,
    option("--backbone", default=Recipe.backbone, metavar="NAME", help="A timm model, or its folder."),
    option("--epochs", default=Recipe.epochs, metavar="N"),
    option("--image-size", default=Recipe.image_size, metavar="PIXELS"),
    DEVICE,
)
def train_baseline(warehouse: Warehouse, **options: Any) -> None:
    """Fine-tune the encoder cancer-baseline on the source cohorts. A stopped run continues."""
    classifiers.trained(warehouse.train_baseline(**options))


@command(
    option("-c", "--cohort", required=True, metavar="COHORT", help="A cohort, or a population."),
    ENCODER,
    option("-o", "--output", type=PATH, required=True, metavar="MODEL", help="The file to write, for `predict`."),
    TARGET,
    option("--shots", type=int, metavar="N", help="Fit on this many groups of each class."),
    option(
        "--method", type=Choice(["probe", "lora"]), default="probe", help="lora also trains adapters in the encoder."
    ),
    option("--epochs", type=int, metavar="N", help="LoRA's epochs. Default: 3."),
    DEVICE,
)
def adapt(warehouse: Warehouse, output: Path, **options: Any) -> None:
    """Fit a classifier on a cohort, and print its cross-validated scores."""
    classifiers.adapted(warehouse.adapt(output, **options))


@command(
    argument("model", type=PATH, help="A file that `adapt` wrote."),
    argument("images", type=PATH, nargs=-1, required=True, metavar="IMAGE...", help="Photographs, or folders of them."),
    FORMAT,
    option("--top", default=3, metavar="N", help="Answers for each photograph."),
    option(
        "--weights", type=PATH, metavar="DIR", help="The encoder's folder, if it has moved or cannot be downloaded."
    ),
    DEVICE,
)
def predict(warehouse: Warehouse, format: str, **options: Any) -> None:
    """Give the likeliest classes of photographs. Needs no warehouse."""
    classifiers.predicted(warehouse.predict(**options), format)


@command(
    argument("image", help="A stored image's id, COHORT:ID, or a file."),
    ENCODER,
    option("-c", "--cohort", metavar="COHORT", help="Search only this cohort."),
    option("-k", default=10, metavar="N", help="How many to list."),
    option("--where", default="true", metavar="SQL", help="Search only images that meet this condition."),
    FORMAT,
)
def similar(warehouse: Warehouse, format: str, **options: Any) -> None:
    """List the nearest labelled images."""
    classifiers.similar(warehouse.similar(**options), format)
