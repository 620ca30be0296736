import numpy as np
import pytest
import torch
from PIL import Image

from dermhouse.embed import registry
from dermhouse.embed.records import Embedded, Photo


def draw(seed, size=(97, 70), tint=(0, 0, 0)):
    """A smooth picture of its own for each seed."""
    coarse = np.random.default_rng(seed).integers(40, 180, (5, 7, 3)) + tint
    return Image.fromarray(coarse.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def embed(embedder, paths, name=None):
    """One encoder's vectors in the order of `paths`, from a run of all of the embedder's encoders."""
    name = name or next(iter(embedder.encoders))
    rows = {}
    for result in embedder.run(Photo(str(path), None, tuple(embedder.encoders)) for path in paths):
        assert isinstance(result, Embedded), result
        if result.encoder == name:
            rows.update(zip((photo.path for photo in result.photos), result.vectors, strict=True))
    return np.stack([rows[str(path)] for path in paths])


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Six files, wide and tall, with margins that are odd and even when cropped."""
    folder = tmp_path_factory.mktemp("pictures")
    sizes = [(97, 70), (70, 97), (300, 226), (64, 64), (333, 500), (600, 450)]
    for seed, size in enumerate(sizes):
        draw(seed, size).save(folder / f"{seed}.jpg", quality=95)
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def tinted(tmp_path_factory):
    """Paths and labels of 48 pictures in three classes, told apart by a tint."""
    folder = tmp_path_factory.mktemp("tinted")
    for index in range(48):
        draw(index, tint=60 * np.eye(3, dtype=int)[index % 3]).save(folder / f"patient-{index:02}.png")
    return sorted(map(str, folder.iterdir())), ["red", "green", "blue"] * 16


@pytest.fixture(autouse=True)
def isolated():
    torch.manual_seed(0)
    yield
    registry.USER_ENCODERS.clear()
