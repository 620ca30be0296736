"""The commands that change a warehouse."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

from .app import (
    As,
    Cluster,
    Cohort,
    Device,
    Encoder,
    Encoders,
    Images,
    Map,
    Output,
    Precision,
    Protocol,
    Replace,
    Shift,
    Source,
    Target,
    Thumbnails,
    Tone,
    Weights,
    app,
    many,
    opened,
    pairs,
)
lazy from . import output


@app.command()
def audit(
    context: Context,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Datasets' folders, or tables.")],
    encoders: Encoders = None,
    cohort: As = None,
    images: Images = None,
    mapping: Map = None,
    replace: Replace = False,
    precision: Precision = "auto",
    device: Device = "auto",
    weights: Weights = None,
    protocol: Protocol = "strict",
    source: Source = None,
    shift: Shift = None,
    tone: Tone = None,
    cluster: Cluster = None,
    out: Output = None,
    thumbnails: Thumbnails = False,
) -> None:
    """Ingest, embed, analyse, report and print the finding. Run again, it does only what is new."""
    audited = opened(context).audit(
        paths,
        encoders=encoders or (),
        cohort=cohort,
        images=images,
        mapping=pairs(mapping),
        replace=replace,
        precision=precision,
        device=device,
        weights=weights,
        protocol=protocol,
        source=source or (),
        shift=shift or (),
        tone=tone or (),
        cluster=cluster,
        output=out,
        thumbnails=thumbnails,
        on_step=output.step,
    )
    output.audited(audited)


@app.command()
def demo(
    context: Context,
    encoders: Encoders = None,
    protocol: Protocol = "strict",
    device: Device = "auto",
    out: Output = None,
    thumbnails: Thumbnails = False,
) -> None:
    """Audit drawn cohorts with planted disease and tone effects."""
    audited = opened(context).demo(
        encoders=encoders or (),
        protocol=protocol,
        device=device,
        output=out,
        thumbnails=thumbnails,
        on_step=output.step,
    )
    output.audited(audited)


@app.command()
def ingest(
    context: Context,
    path: Annotated[Path, Argument(help="A dataset's folder, a table, or a folder with a subfolder per condition.")],
    cohort: As = None,
    images: Images = None,
    mapping: Map = None,
    replace: Replace = False,
) -> None:
    """Add or update a cohort."""
    output.step(opened(context).ingest(path, cohort=cohort, images=images, mapping=pairs(mapping), replace=replace))


@app.command()
def embed(
    context: Context,
    encoders: Encoders = None,
    cohorts: Annotated[list[str] | None, many("-c", "--cohort", metavar="COHORT", help="Only this cohort.")] = None,
    precision: Precision = "auto",
    device: Device = "auto",
    weights: Weights = None,
    cluster: Cluster = None,
) -> None:
    """Embed the images that have no vector yet."""
    warehouse = opened(context)
    output.step(
        warehouse.embed(
            encoders or (), cohorts=cohorts or (), precision=precision, device=device, weights=weights, cluster=cluster
        )
    )


@app.command()
def import_embeddings(
    context: Context,
    file: Annotated[Path, Argument(help="A .npz with ids and vectors, or a Parquet or CSV table.")],
    encoder: Encoder,
    cohort: Cohort,
) -> None:
    """Store vectors made elsewhere."""
    output.imported(opened(context).import_embeddings(file, encoder=encoder, cohort=cohort), "vectors")


@app.command()
def import_predictions(
    context: Context,
    file: Annotated[Path, Argument(help="A table with image_id, predicted and, optionally, probabilities.")],
    model: Annotated[str, Option(metavar="NAME", help="Its results appear under the encoder model:NAME.")],
    cohort: Cohort,
    target: Target = "condition",
) -> None:
    """Store and analyse a deployed classifier's answers."""
    output.imported(opened(context).import_predictions(file, model=model, cohort=cohort, target=target), "answers")


@app.command()
def analyze(
    context: Context,
    protocol: Protocol = "strict",
    encoders: Encoders = None,
    source: Source = None,
    shift: Shift = None,
    tone: Tone = None,
    population: Annotated[
        str | None, Option(metavar="NAME", help="Only this population, or the one to define.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="A condition on images that defines it. Remembered.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Compute the results that are missing or stale."""
    analyzed = opened(context).analyze(
        protocol=protocol,
        encoders=encoders or (),
        source=source or (),
        shift=shift or (),
        tone=tone or (),
        population=population,
        where=where,
        cluster=cluster,
    )
    output.step(analyzed)


@app.command()
def remove(
    context: Context,
    cohort: Annotated[str | None, Option("-c", "--cohort", help="The cohort to erase, or the patient's.")] = None,
    encoder: Annotated[str | None, Option("-e", "--encoder", help="The encoder or model:NAME to erase.")] = None,
    patient: Annotated[str | None, Option(metavar="ID", help="The patient_id to erase.")] = None,
    population: Annotated[str | None, Option(metavar="NAME", help="The named population to forget.")] = None,
) -> None:
    """Erase a cohort, an encoder or one patient from every file of the warehouse."""
    removed = opened(context).remove(cohort=cohort, encoder=encoder, patient=patient, population=population)
    print(
        f"Removed {output.count(removed.n_images, 'image')}."
        if cohort or patient
        else f"Removed {encoder or population}."
    )
    output.warn(removed.notes)


@app.command()
def check(
    context: Context,
    repair: Annotated[bool, Option("--repair", help="Forget damaged files, so that they are made again.")] = False,
) -> None:
    """Verify every file and relation."""
    checked = opened(context).check(repair=repair)
    if checked.repaired:
        forgotten = output.count(checked.repaired, "damaged file")
        print(f"Forgot {forgotten}. Embed or import, then analyze, to make them again.")
    if checked.faults:
        output.warn(checked.faults)
        raise typer.Exit(1)
    print(f"The catalog and its {output.count(checked.n_files, 'file')} are sound.")
