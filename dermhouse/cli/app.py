"""The application, and the options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click import Choice, option

from dermhouse.errors import DermhouseError
lazy from dermhouse.commands import Warehouse

type Function = Callable[..., None]
type Decorator = Callable[[Function], Function]

PATH = click.Path(readable=False, path_type=Path)
PROTOCOLS = Choice(["strict", "paper"])


@click.group(context_settings={"show_default": True})
@option(
    "-w",
    "--warehouse",
    type=PATH,
    default="warehouse",
    envvar="DERMHOUSE_WAREHOUSE",
    show_envvar=True,
    metavar="DIR",
    help="The warehouse's folder.",
)
@click.pass_context
def app(context: click.Context, warehouse: Path) -> None:
    """Will this encoder work on my patients, and if not, is the cause skin tone or disease mix?"""
    context.obj = warehouse


def command(*parameters: Decorator, **settings: Any) -> Callable[[Function], click.Command]:
    """A command whose function takes the warehouse, then these parameters by name."""

    def register(function: Function) -> click.Command:
        @click.pass_obj
        @wraps(function, assigned=("__name__", "__doc__"))
        def run(folder: Path, /, **values: Any) -> None:
            function(Warehouse(folder), **values)

        for parameter in reversed(parameters):
            parameter(run)
        return app.command(context_settings=settings)(run)

    return register


def many(*names: str, help: str, **settings: Any) -> Decorator:
    return option(*names, multiple=True, help=f"{help} May be repeated.", **settings)


def _pairs(context: click.Context, parameter: click.Parameter, mappings: tuple[str, ...]) -> dict[str, str]:
    for mapping in mappings:
        if "=" not in mapping:
            raise DermhouseError(f"--map takes FIELD=COLUMN, such as patient_id=MRN, and got {mapping!r}.")
    return dict(mapping.split("=", 1) for mapping in mappings)


ENCODERS = many(
    "-e",
    "--encoder",
    "encoders",
    metavar="ENCODER",
    help="A name from `encoders`, timm:NAME, hf:REPO or open_clip:NAME. Default: those in the warehouse.",
)
ENCODER = option("-e", "--encoder", required=True, metavar="ENCODER", help="The encoder's name.")
COHORT = option("-c", "--cohort", required=True, metavar="COHORT", help="The cohort's name.")
READING = (
    option("--as", "cohort", metavar="COHORT", help="The cohort's name. Default: the dataset's, or the file's."),
    option("--images", type=PATH, metavar="DIR", help="Where the photographs are, if not beside the table."),
    many("--map", "mapping", callback=_pairs, metavar="FIELD=COLUMN", help="The column that holds a field."),
    option("--replace", is_flag=True, help="Also delete the cohort's rows that the table no longer has."),
)
DEVICE = option("--device", default="auto", metavar="D", help="auto, cpu, mps, cuda (every GPU) or cuda:N.")
EMBEDDING = (
    option(
        "--precision",
        type=Choice(["auto", "fp32"]),
        default="auto",
        help="auto is the fastest that the hardware runs natively.",
    ),
    DEVICE,
    option("--weights", type=PATH, metavar="DIR", help="A local folder with the weights of dermlip, monet or dinov3."),
)
CLUSTER = option("--cluster", metavar="ADDRESS", help="A Dask scheduler's address, or local.")
PROTOCOL = option(
    "--protocol", type=PROTOCOLS, default="strict", help="paper reproduces the published procedure, flaws included."
)
TARGET = option(
    "--target", type=Choice(["condition", "category", "malignant"]), default="condition", help="The column predicted."
)
ROLES = (
    many("--source", metavar="COHORT", help="A cohort to pool as the source. Remembered."),
    many("--shift", metavar="COHORT", help="A cohort of unfamiliar diseases. Remembered."),
    many("--tone", metavar="COHORT", help="A cohort to compare tones on. Remembered."),
)
REPORTING = (
    option("-o", "--output", type=PATH, metavar="FILE", help="The report. Default: report.html in the warehouse."),
    option("--thumbnails", is_flag=True, help="Put photographs of the commonest mistakes in the report."),
)
FORMAT = option("--format", type=Choice(["table", "csv", "json"]), default="table")
