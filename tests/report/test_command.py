"""Where the report goes, what goes into it, and when it is made again."""

import base64
import io
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image

from dermhouse import DermhouseError
from dermhouse.report.projection import project
from tests.making import add, cohort, dermhouse
from tests.report.looking import DRAWN, drawn, faults_of_layout, panels


def test_figures_export_without_the_embed_extra(study, tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "transformers", "open_clip", "openvino", "sklearn", "pandas"]))
sys.argv = ["dermhouse", "-w", {str(study.path)!r}, "report", "-o", "mine.html", "--figures", "for/paper"]
from dermhouse.cli import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert str(tmp_path / "mine.html") in done.stdout, done.stderr
    folder = tmp_path / "for" / "paper"
    assert {path.name for path in folder.iterdir()} == {f"{name}.{kind}" for name in DRAWN for kind in ("svg", "png")}
    for name in DRAWN:
        with Image.open(folder / f"{name}.png") as picture:
            assert picture.width > 1500
            assert picture.convert("L").getextrema()[0] < 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "warehouse.duckdb"}, "Choose another file"),
        ({"output": "cases.csv"}, "ends in .html"),
        ({"output": "nowhere/report.html"}, "folder that exists"),
        ({"figures": "report.html"}, "Name a folder"),
        ({"figures": ".staging"}, "Choose another file"),
        ({"protocol": "loose"}, "Choose strict or paper"),
    ],
)
def test_mistakes_name_their_fix(study, monkeypatch, options, message):
    monkeypatch.chdir(study.path)
    with pytest.raises(DermhouseError, match=message):
        study.report(**options)


def test_no_warehouse(tmp_path):
    assert "There is no warehouse" in dermhouse(tmp_path / "none", "report", check=False).stderr
    assert not (tmp_path / "none").exists()


def test_a_full_disk_leaves_the_earlier_report(warehouse, monkeypatch):
    def full(path):
        raise OSError(28, "No space left on device")

    warehouse.ingest(cohort(), cohort="clinic")
    (warehouse.path / "report.html").write_text("earlier")
    before = set(warehouse.path.iterdir())
    monkeypatch.setattr("dermhouse.machine.flush", full)
    with pytest.raises(DermhouseError, match="No space left"):
        warehouse.report()
    assert (warehouse.path / "report.html").read_text() == "earlier"
    assert set(warehouse.path.iterdir()) == before


def test_audit_writes_the_report_only_when_something_is_new(warehouse, tmp_path):
    people, table = cohort(40, conditions=["rash a", "rash b"]), tmp_path / "clinic.csv"
    add(warehouse, "clinic", people)
    people.write_csv(table)
    path = warehouse.audit(table).report
    assert path == warehouse.path / "report.html"
    written = path.stat().st_mtime_ns

    script = f"""
import sys
from dermhouse import Warehouse
Warehouse({str(warehouse.path)!r}).audit({str(table)!r})
print(sorted({{"altair", "jinja2", "vl_convert", "scipy", "dermhouse.report.page"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
    assert path.stat().st_mtime_ns == written

    people.with_columns(age=61).write_csv(table)  # which no analysis reads
    warehouse.audit(table)
    assert "median age 61" in path.read_text()


def test_photographs_only_when_asked(warehouse, visit, tmp_path):
    people = cohort(40, conditions=["rash a", "rash b"]).drop("tone_group")
    for shade, name in enumerate(people["image_id"]):
        Image.new("RGB", (300, 200), (shade * 2, 90, 90)).save(tmp_path / f"{name}.jpg", comment=b"Jane Doe")
    add(warehouse, "clinic", people.with_columns(path=pl.format(f"{tmp_path}/{{}}.jpg", "image_id")), signal=0.2)
    warehouse.analyze()
    assert "data:image" not in warehouse.report().path.read_text()

    path = warehouse.report(thumbnails=True).path
    page = visit(path)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [128] * 6
    assert "holds photographs" in page.inner_text("header")
    for data in re.findall(r'base64,([^"]+)', path.read_text()):
        assert "comment" not in Image.open(io.BytesIO(base64.b64decode(data))).info
    assert "-img-" not in path.read_text()

    for file in tmp_path.glob("*.jpg"):
        Image.new("RGB", (300, 200)).save(file)
    text = warehouse.report(thumbnails=True).path.read_text()
    assert "data:image" not in text
    assert "No photograph of these mistakes could be read" in text


def test_the_demo_is_marked_synthetic_in_every_panel(demo, visit):
    page = visit(demo[0].path / "report.html")
    assert drawn(page) == DRAWN
    assert faults_of_layout(page) == []
    assert "SYNTHETIC" in page.inner_text("header")
    assert all("(synthetic)" in " ".join(texts) for name in DRAWN for texts in panels(page, name).values())


def test_the_projection_is_the_principal_plane():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4)) * [5, 3, 1, 1] @ rng.normal(size=(4, 80)) + rng.normal(size=(300, 80))
    left, singular, _ = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
    points, share = project(x)
    assert np.abs(points) == pytest.approx(np.abs(left[:, :2] * singular[:2]), abs=1e-6)
    assert share == pytest.approx((singular[:2] ** 2).sum() / (singular**2).sum())


@pytest.mark.parametrize("shape", [(1, 8), (5, 1), (5, 8)])
def test_vectors_that_do_not_vary_project_to_a_point(shape):
    points, share = project(np.ones(shape))
    assert points.tolist() == [[0, 0]] * shape[0]
    assert share == 0
