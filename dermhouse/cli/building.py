"""The commands that change a warehouse."""

import sys
from pathlib import Path
from typing import Any

from click import argument, option

lazy from dermhouse.commands import Warehouse

from .app import (
    CLUSTER,
    COHORT,
    DEVICE,
    EMBEDDING,
    ENCODER,
    ENCODERS,
    PATH,
    PROTOCOL,
    READING,
    REPORTING,
    ROLES,
    TARGET,
    command,
    many,
)
lazy from . import output


@command(
    argument("paths", type=PATH, nargs=-1, required=True, metavar="PATH...", help="Datasets' folders, or tables."),
    *(ENCODERS, *READING, *EMBEDDING, PROTOCOL, *ROLES, CLUSTER, *REPORTING),
)
def audit(warehouse: Warehouse, **options: Any) -> None:
    """Ingest, embed, analyse, report and print the finding. Run again, it does only what is new."""
    output.audited(warehouse.audit(**options, on_step=output.step))


@command(ENCODERS, PROTOCOL, DEVICE, *REPORTING)
def demo(warehouse: Warehouse, **options: Any) -> None:
    """Audit drawn cohorts with planted disease and tone effects."""
    output.audited(warehouse.demo(**options, on_step=output.step))


@command(
    argument("path", type=PATH, help="A dataset's folder, a table, or a folder with a subfolder per condition."),
    *READING,
)
def ingest(warehouse: Warehouse, path: Path, **options: Any) -> None:
    """Add or update a cohort."""
    output.step(warehouse.ingest(path, **options))


@command(ENCODERS, many("-c", "--cohort", "cohorts", metavar="COHORT", help="Only this cohort."), *EMBEDDING, CLUSTER)
def embed(warehouse: Warehouse, **options: Any) -> None:
    """Embed the images that have no vector yet."""
    output.step(warehouse.embed(**options))


@command(argument("file", type=PATH, help="A .npz with ids and vectors, or a Parquet or CSV table."), ENCODER, COHORT)
def import_embeddings(warehouse: Warehouse, file: Path, **options: Any) -> None:
    """Store vectors made elsewhere."""
    output.imported(warehouse.import_embeddings(file, **options), "vectors")


@command(
    argument("file", type=PATH, help="A table with image_id, predicted and, optionally, probabilities."),
    option("--model", required=True, metavar="NAME", help="Its results appear under the encoder model:NAME."),
    COHORT,
    TARGET,
)
def import_predictions(warehouse: Warehouse, file: Path, **options: Any) -> None:
    """Store and analyse a deployed classifier's answers."""
    output.imported(warehouse.import_predictions(file, **options), "answers")


@command(
    PROTOCOL,
    ENCODERS,
    *ROLES,
    option("--population", metavar="NAME", help="Only this population, or the one to define."),
    option("--where", metavar="SQL", help="A condition on images that defines it. Remembered."),
    CLUSTER,
)
def analyze(warehouse: Warehouse, **options: Any) -> None:
    """Compute the results that are missing or stale."""
    output.step(warehouse.analyze(**options))


@command(
    option("-c", "--cohort", metavar="COHORT", help="The cohort to erase, or the patient's."),
    option("-e", "--encoder", metavar="ENCODER", help="The encoder or model:NAME to erase."),
    option("--patient", metavar="ID", help="The patient_id to erase."),
    option("--population", metavar="NAME", help="The named population to forget."),
)
def remove(warehouse: Warehouse, **options: Any) -> None:
    """Erase a cohort, an encoder or one patient from every file of the warehouse."""
    removed = warehouse.remove(**options)
    print(f"Removed {options['encoder'] or options['population'] or output.count(removed.n_images, 'image')}.")
    output.warn(removed.notes)


@command(option("--repair", is_flag=True, help="Forget damaged files, so that they are made again."))
def check(warehouse: Warehouse, repair: bool) -> None:
    """Verify every file and relation."""
    checked = warehouse.check(repair=repair)
    if checked.repaired:
        forgotten = output.count(checked.repaired, "damaged file")
        print(f"Forgot {forgotten}. Embed or import, then analyze, to make them again.")
    if checked.faults:
        output.warn(checked.faults)
        sys.exit(1)
    print(f"The catalog and its {output.count(checked.n_files, 'file')} are sound.")
