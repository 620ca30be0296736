"""The notebook's interface."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from jupyter_client import KernelManager

from dermhouse import DermhouseError, Warehouse
from dermhouse.cli import app
from tests.making import add, cohort, vectors_for


def test_every_command_is_a_method():
    commands = {name.replace("-", "_") for name in app.commands}
    assert len(commands) >= 17
    assert {name for name in commands if not callable(getattr(Warehouse, name, None))} == set()


def test_importing_and_analysing_load_no_pytorch(tmp_path):
    script = f"""if True:
        import sys
        from dermhouse import Warehouse, register_encoder
        from tests.making import add, cohort
        add(warehouse := Warehouse({str(tmp_path)!r}), "c", cohort(50))
        print(warehouse.analyze().computed, "torch" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "12 False\n"


@pytest.mark.parametrize("convert", [lambda rows: rows, lambda rows: rows.to_pandas(), lambda rows: rows.to_arrow()])
def test_any_data_frame_is_ingested_and_comes_back_as_any(warehouse, convert):
    rows = cohort(10)
    assert warehouse.ingest(convert(rows), cohort="c").added == rows.height
    found = warehouse.sql("SELECT image_id, sex FROM images WHERE cohort = ? ORDER BY ALL", ["c"])
    assert found.rows() == rows.select("image_id", "sex").rows()
    assert isinstance(found.to_pandas(), pd.DataFrame)
    assert isinstance(found.to_arrow(), pa.Table)


def test_vectors_line_up_with_their_images_under_any_filter(warehouse):
    rows = cohort(40).sample(fraction=1, shuffle=True, seed=0)
    add(warehouse, "c", rows)
    given = dict(zip(*vectors_for(rows), strict=True))
    x, images = warehouse.vectors("e", "tone_group = 'V-VI' AND malignant")
    assert images.height == rows.filter(tone_group="V-VI", condition="melanoma").height > 0
    np.testing.assert_array_equal(x, [given[name] for name in images["image_id"]])
    assert warehouse.vectors("e", "false")[0].shape == (0, 16)
    with pytest.raises(DermhouseError, match="tone_group"):
        warehouse.vectors("e", "tone_grp = 'V-VI'")


def test_progress_is_drawn_in_a_notebook(tmp_path):
    code = f"""if True:
        from dermhouse import Warehouse
        from tests.making import add, cohort
        add(warehouse := Warehouse({str(tmp_path)!r}), "c", cohort(50))
        warehouse.analyze()
    """
    shown = []
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel()
    try:
        kernel = manager.client()
        kernel.start_channels()
        kernel.wait_for_ready()
        reply = kernel.execute_interactive(code, output_hook=lambda message: shown.append(str(message["content"])))
    finally:
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    assert any("Analysing" in text and "12/12" in text for text in shown)
    assert not any("Warning" in text for text in shown)
