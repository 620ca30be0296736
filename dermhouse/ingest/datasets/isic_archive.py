"""Any collection exported from the ISIC Archive. Its columns vary."""

import polars as pl

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import Derived, Sheet
from dermhouse.ingest.tables import Table


def read(metadata: Table) -> Sheet:
    def first_of(*names: str) -> Derived | str:
        there = [name for name in names if name in metadata.columns]
        return Derived(", else ".join(there), pl.coalesce(there)) if there else names[0]

    return Sheet(
        metadata,
        {
            "image_id": "isic_id",
            "patient_id": "patient_id",
            "lesion_id": "lesion_id",
            # Level 3 names the disease. Below it are subtypes, and level 1 is only benign or malignant.
            "source_label": first_of("diagnosis_3", "diagnosis", "diagnosis_2"),
            "malignant": first_of("diagnosis_1", "benign_malignant"),
            "fitzpatrick": "fitzpatrick_skin_type",
            "modality": first_of("image_type"),
            "site": first_of("attribution"),
            "age": "age_approx",
            "sex": "sex",
            "body_site": first_of("anatom_site_general", "anatom_site_1"),
        },
    )


_METADATA = MetadataFile(("*metadata*.csv",), ("isic_id", "copyright_license"))
DATASET = Dataset("isic_archive", (_METADATA,), read, is_one_cohort=False)
