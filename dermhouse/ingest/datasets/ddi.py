"""Diverse Dermatology Images (Daneshjou et al. 2022)."""

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import CLINICAL, Sheet
from dermhouse.ingest.tables import Table


def read(metadata: Table) -> Sheet:
    return Sheet(
        metadata,
        {
            "path": "DDI_file",
            "source_label": "disease",
            "malignant": "malignant" if "malignant" in metadata.columns else "malignancy(malig=1)",
            "tone_group": "skin_tone",
            "modality": CLINICAL,
        },
    )


_METADATA = MetadataFile(("ddi_metadata*.csv",), ("DDI_file", "skin_tone", "disease"))
DATASET = Dataset("ddi", (_METADATA,), read, role="tone")
