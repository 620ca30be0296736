"""The ISIC 2020 challenge's training set (Rotemberg et al. 2021)."""

from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.sheet import DERMOSCOPIC, Sheet
from dermhouse.ingest.tables import Table


def read(truth: Table) -> Sheet:
    return Sheet(
        truth,
        {
            "image_id": "image_name",
            "patient_id": "patient_id",
            "lesion_id": "lesion_id",
            "source_label": "diagnosis",
            "malignant": "benign_malignant",
            "modality": DERMOSCOPIC,
            "age": "age_approx",
            "sex": "sex",
            "body_site": "anatom_site_general_challenge",
        },
    )


_TRUTH = MetadataFile(
    # The second version adds lesion ids, and Kaggle's copy is train.csv.
    ("ISIC_2020_Training_GroundTruth_v2.csv", "ISIC_2020_Training_GroundTruth.csv", "train.csv"),
    ("image_name", "patient_id", "anatom_site_general_challenge", "diagnosis", "benign_malignant"),
)
DATASET = Dataset("isic2020", (_TRUTH,), read)
