"""HAM10000 (Tschandl, Rosendahl and Kittler 2018)."""

import polars as pl

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import DERMOSCOPIC, Derived, Sheet
from dermhouse.ingest.tables import Table


def read(metadata: Table) -> Sheet:
    return Sheet(
        metadata,
        {
            "image_id": "image_id",
            "lesion_id": "lesion_id",
            "source_label": "dx",
            "paper_label": Derived(
                "dx, in ISIC 2019's spelling", pl.col("dx").str.to_uppercase().replace("AKIEC", "AK")
            ),
            "modality": DERMOSCOPIC,
            "site": "dataset",
            "age": "age",
            "sex": "sex",
            "body_site": "localization",
        },
    )


_METADATA = MetadataFile(
    ("HAM10000_metadata.csv", "HAM10000_metadata", "HAM10000_metadata.tab"),
    ("lesion_id", "image_id", "dx", "dx_type", "localization"),
)
DATASET = Dataset("ham10000", (_METADATA,), read, role="source")
