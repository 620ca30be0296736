"""The application, and the options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from dermhouse.errors import DermhouseError
lazy from dermhouse.commands import Warehouse

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def dermhouse(
    context: typer.Context,
    warehouse: Annotated[
        Path,
        Option("-w", "--warehouse", envvar="DERMHOUSE_WAREHOUSE", metavar="DIR", help="The warehouse's folder."),
    ] = Path("warehouse"),
) -> None:
    """Will this encoder work on my patients, and if not, is the cause skin tone or disease mix?"""
    context.obj = warehouse


def opened(context: typer.Context) -> Warehouse:
    return Warehouse(context.obj)


def pairs(mappings: list[str] | None) -> dict[str, str]:
    for mapping in mappings or ():
        if "=" not in mapping:
            raise DermhouseError(f"--map takes FIELD=COLUMN, such as patient_id=MRN, and got {mapping!r}.")
    return dict(mapping.split("=", 1) for mapping in mappings or ())


def many(*flags: str, metavar: str, help: str) -> typer.models.OptionInfo:
    return Option(*flags, metavar=metavar, help=f"{help} May be repeated.")


Encoders = Annotated[
    list[str] | None,
    many(
        "-e",
        "--encoder",
        metavar="ENCODER",
        help="A name from `encoders`, timm:NAME, hf:REPO or open_clip:NAME. Default: those in the warehouse.",
    ),
]
Encoder = Annotated[str, Option("-e", "--encoder", metavar="ENCODER", help="The encoder's name.")]
Cohort = Annotated[str, Option("-c", "--cohort", metavar="COHORT", help="The cohort's name.")]
As = Annotated[
    str | None, Option("--as", metavar="COHORT", help="The cohort's name. Default: the dataset's, or the file's.")
]
Images = Annotated[Path | None, Option(metavar="DIR", help="Where the photographs are, if not beside the table.")]
Map = Annotated[list[str] | None, many("--map", metavar="FIELD=COLUMN", help="The column that holds a field.")]
Replace = Annotated[bool, Option("--replace", help="Also delete the cohort's rows that the table no longer has.")]
Precision = Annotated[Literal["auto", "fp32"], Option(help="auto is the fastest that the hardware runs natively.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, mps, cuda (every GPU) or cuda:N.")]
Weights = Annotated[
    Path | None, Option(metavar="DIR", help="A local folder with the weights of dermlip, monet or dinov3.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler's address, or local.")]
Protocol = Annotated[
    Literal["strict", "paper"], Option(help="paper reproduces the published procedure, flaws included.")
]
Target = Annotated[Literal["condition", "category", "malignant"], Option(help="The column predicted.")]
Source = Annotated[list[str] | None, many(metavar="COHORT", help="A cohort to pool as the source. Remembered.")]
Shift = Annotated[list[str] | None, many(metavar="COHORT", help="A cohort of unfamiliar diseases. Remembered.")]
Tone = Annotated[list[str] | None, many(metavar="COHORT", help="A cohort to compare tones on. Remembered.")]
Output = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="The report. Default: report.html in the warehouse.")
]
Thumbnails = Annotated[bool, Option("--thumbnails", help="Put photographs of the commonest mistakes in the report.")]
