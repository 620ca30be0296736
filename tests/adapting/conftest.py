import shutil

import numpy as np
import polars as pl
import pytest
import torch

from dermhouse import Warehouse
from tests.embed import models
from tests.embed.conftest import draw
from tests.making import TONES

TINTS = {"melanoma": (25, 0, 0), "psoriasis": (0, 25, 0), "eczema": (0, 0, 25)}


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """The folder of a tiny ResNet with random weights."""
    torch.manual_seed(0)
    models.write_timm(folder := tmp_path_factory.mktemp("backbone"))
    return folder


@pytest.fixture(scope="session")
def encoder(backbone):
    return f"timm:{backbone}"


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of pictures and their rows: 84 patients with two each, whose condition shows as a tint."""
    folder, patient = tmp_path_factory.mktemp("photos"), np.arange(168) // 2
    rows = pl.DataFrame(
        {
            "image_id": [f"photo-{i:03}" for i in range(168)],
            "patient_id": [f"person-{p:02}" for p in patient],
            "condition": np.take(list(TINTS), patient % 3),
            "tone_group": np.take(TONES, patient // 3 % 3),
        }
    )
    for seed, (name, condition) in enumerate(rows.select("image_id", "condition").iter_rows()):
        draw(seed, (48, 48), TINTS[condition]).save(folder / f"{name}.png")
    return folder, rows


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, photos, encoder):
    """A warehouse of the photos as the cohort `clinic`. Not to be changed."""
    warehouse = Warehouse(tmp_path_factory.mktemp("embedded") / "warehouse", progress=False)
    warehouse.ingest(photos[1], cohort="clinic", images=photos[0])
    warehouse.embed(encoder, precision="fp32")
    return warehouse


@pytest.fixture
def clinic(embedded, warehouse):
    shutil.copytree(embedded.path, warehouse.path)
    return warehouse
