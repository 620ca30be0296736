import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of real public data, which cannot be part of the project."""
    folder = Path(os.environ.get("DERMHOUSE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no real data at {folder}; set DERMHOUSE_SHARED")
    return folder.resolve() / "data"
