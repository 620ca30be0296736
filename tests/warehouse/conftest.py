import shutil

import pytest

from dermhouse import Warehouse, register_encoder
from dermhouse.embed.registry import USER_ENCODERS
from tests.making import add, cohort
from tests.warehouse.clinic import Backup, tiny


@pytest.fixture(autouse=True)
def tiny_encoder():
    register_encoder("tiny", tiny)
    yield
    USER_ENCODERS.clear()


@pytest.fixture(scope="session")
def rows():
    return cohort(48)


@pytest.fixture(scope="session")
def restore(tmp_path_factory, rows):
    """Puts the cohort c back, with imported vectors of the encoder e, analysed."""
    warehouse = Warehouse(tmp_path_factory.mktemp("analysed") / "warehouse", progress=False)
    add(warehouse, "c", rows)
    warehouse.analyze()
    return Backup(warehouse, warehouse.path.with_name("backup")).restore


@pytest.fixture(scope="session")
def original(restore, tmp_path_factory):
    """What `analysed` holds at the start of a test."""
    return Warehouse(shutil.copytree(restore().path, tmp_path_factory.mktemp("original") / "copy"), progress=False)


@pytest.fixture
def analysed(restore):
    return restore()
