import fcntl
import gc
import os
from pathlib import Path

import pytest

from dermhouse import Warehouse
from tests.making import RESNET18, dermhouse


def pytest_collection_finish():
    gc.freeze()  # or every collection would walk all that the libraries made on import


def pytest_unconfigure():
    gc.unfreeze()  # or Triton reports its types as leaked


@pytest.fixture(scope="session")
def shared():
    """The folder of real public data, which cannot be part of the project."""
    folder = Path(os.environ.get("DERMHOUSE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no real data at {folder}; set DERMHOUSE_SHARED")
    return folder.resolve() / "data"


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "warehouse", progress=False)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's warehouse and what the command printed. Built once a run: copy it before changing it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo"
    printed = folder.with_suffix(".txt")
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not printed.exists():
            printed.write_text(dermhouse(folder, "demo", "-e", RESNET18).stdout)
    return Warehouse(folder, progress=False), printed.read_text()
