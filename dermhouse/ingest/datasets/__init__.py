"""The public datasets that are recognised as downloaded. A new one is a module here and an entry below."""

from dermhouse.ingest.datasets import ddi, fitzpatrick17k, ham10000, isic2019, isic2020, isic_archive, pad_ufes_20, scin

DATASETS = tuple(
    module.DATASET for module in (ham10000, isic2019, isic2020, ddi, scin, pad_ufes_20, fitzpatrick17k, isic_archive)
)
