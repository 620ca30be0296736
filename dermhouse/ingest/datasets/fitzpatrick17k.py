"""Fitzpatrick17k (Groh et al. 2021)."""

import polars as pl

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import CLINICAL, Derived, Sheet
from dermhouse.ingest.tables import Table


def read(metadata: Table) -> Sheet:
    return Sheet(
        metadata,
        {
            "image_id": "md5hash",
            "source_label": "label",
            "malignant": Derived("three_partition_label", pl.col("three_partition_label")),
            # The first release has one rating, under the shorter name.
            "fitzpatrick": "fitzpatrick_scale" if "fitzpatrick_scale" in metadata.columns else "fitzpatrick",
            "modality": CLINICAL,
        },
        ("Fitzpatrick17k counts actinic keratosis as malignant, which other cohorts do not. Its own flag is kept.",),
    )


_METADATA = MetadataFile(("fitzpatrick17k*.csv",), ("md5hash", "label", "three_partition_label"))
DATASET = Dataset("fitzpatrick17k", (_METADATA,), read)
