"""The commands that fit and apply classifiers, and find similar images."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from dermhouse.embed.recipe import Recipe

from .app import Device, Encoder, Protocol, Target, app, opened
lazy from . import classifiers

Format = Annotated[Literal["table", "csv", "json"], Option()]


@app.command()
def train_baseline(
    context: Context,
    protocol: Protocol = "strict",
    backbone: Annotated[str, Option(metavar="NAME", help="A timm model, or its folder.")] = Recipe.backbone,
    epochs: Annotated[int, Option(metavar="N")] = Recipe.epochs,
    image_size: Annotated[int, Option(metavar="PIXELS")] = Recipe.image_size,
    device: Device = "auto",
) -> None:
    """Fine-tune the encoder cancer-baseline on the source cohorts. A stopped run continues."""
    classifiers.trained(
        opened(context).train_baseline(
            protocol=protocol, backbone=backbone, epochs=epochs, image_size=image_size, device=device
        )
    )


@app.command()
def adapt(
    context: Context,
    cohort: Annotated[str, Option("-c", "--cohort", metavar="COHORT", help="A cohort, or a population.")],
    encoder: Encoder,
    out: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write, for `predict`.")],
    target: Target = "condition",
    shots: Annotated[int | None, Option(metavar="N", help="Fit on this many groups of each class.")] = None,
    method: Annotated[Literal["probe", "lora"], Option(help="lora also trains adapters in the encoder.")] = "probe",
    epochs: Annotated[int | None, Option(metavar="N", help="LoRA's epochs. Default: 3.")] = None,
    device: Device = "auto",
) -> None:
    """Fit a classifier on a cohort, and print its cross-validated scores."""
    classifiers.adapted(
        opened(context).adapt(
            out, cohort=cohort, encoder=encoder, target=target, shots=shots, method=method, epochs=epochs, device=device
        )
    )


@app.command()
def predict(
    context: Context,
    model: Annotated[Path, Argument(help="A file that `adapt` wrote.")],
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Photographs, or folders of them.")],
    format: Format = "table",
    top: Annotated[int, Option(metavar="N", help="Answers for each photograph.")] = 3,
    weights: Annotated[
        Path | None, Option(metavar="DIR", help="The encoder's folder, if it has moved or cannot be downloaded.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Give the likeliest classes of photographs. Needs no warehouse."""
    classifiers.predicted(opened(context).predict(model, images, top=top, weights=weights, device=device), format)


@app.command()
def similar(
    context: Context,
    image: Annotated[str, Argument(help="A stored image's id, COHORT:ID, or a file.")],
    encoder: Encoder,
    cohort: Annotated[str | None, Option("-c", "--cohort", metavar="COHORT", help="Search only this cohort.")] = None,
    k: Annotated[int, Option("-k", metavar="N", help="How many to list.")] = 10,
    where: Annotated[str, Option(metavar="SQL", help="Search only images that meet this condition.")] = "true",
    format: Format = "table",
) -> None:
    """List the nearest labelled images."""
    classifiers.similar(opened(context).similar(image, encoder=encoder, cohort=cohort, k=k, where=where), format)
