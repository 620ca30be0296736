"""The ISIC 2019 challenge's training set."""

from dataclasses import replace

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.datasets.layout import Dataset, MetadataFile, joined
from dermhouse.ingest.sheet import DERMOSCOPIC, Sheet
from dermhouse.ingest.spelling import listing
from dermhouse.ingest.tables import ROW, Table

CLASSES = ("MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC")


def read(truth: Table, metadata: Table) -> Sheet:
    classes = [name for name in (*CLASSES, "UNK") if name in truth.columns]
    marked = [pl.when(pl.col(name).cast(pl.Float64, strict=False) == 1).then(pl.lit(name)) for name in classes]
    label = f"{classes[0]} to {classes[-1]}"
    table = joined(truth, metadata, on="image")
    unclear = table.cells.filter(pl.sum_horizontal(mark.is_not_null() for mark in marked) != 1)[ROW]
    if unclear.len():
        raise DermhouseError(
            f"{truth.origin}, row {listing(unclear)}: expected a 1 in exactly one of {label}. Download it again."
        )
    return Sheet(
        replace(table, cells=table.cells.with_columns(pl.coalesce(marked).alias(label)).drop(classes)),
        {
            "image_id": "image",
            "lesion_id": "lesion_id",
            "source_label": label,
            "modality": DERMOSCOPIC,
            "age": "age_approx",
            "sex": "sex",
            "body_site": "anatom_site_general",
        },
    )


_TRUTH = MetadataFile(("ISIC_2019_Training_GroundTruth*.csv",), ("image", *CLASSES))
_METADATA = MetadataFile(
    ("ISIC_2019_Training_Metadata*.csv",), ("image", "age_approx", "anatom_site_general", "lesion_id")
)
DATASET = Dataset("isic2019", (_TRUTH, _METADATA), read, role="source")
