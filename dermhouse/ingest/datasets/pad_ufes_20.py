"""PAD-UFES-20 (Pacheco et al. 2020)."""

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import CLINICAL, Sheet
from dermhouse.ingest.tables import Table


def read(metadata: Table) -> Sheet:
    return Sheet(
        metadata,
        {
            "path": "img_id",
            "patient_id": "patient_id",
            "lesion_id": "lesion_id",
            "source_label": "diagnostic",
            "fitzpatrick": "fitspatrick",
            "modality": CLINICAL,
            "age": "age",
            "sex": "gender",
            "body_site": "region",
        },
    )


_METADATA = MetadataFile(("metadata.csv",), ("patient_id", "lesion_id", "fitspatrick", "diagnostic", "img_id"))
DATASET = Dataset("pad_ufes_20", (_METADATA,), read)
