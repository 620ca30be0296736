"""The recipe in docs/reproducing.md, on the demo's cohorts and with small stand-ins for the models."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
import torch
from click.testing import CliRunner

from dermhouse import Warehouse
from dermhouse.cli import app
from dermhouse.demo import draw_cohorts
from tests.embed import models

PAGE = Path(__file__).parents[2] / "docs" / "reproducing.md"


def test_the_recipe_prints_every_published_figure_beside_ours(tmp_path, backbone, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DERMHOUSE_WAREHOUSE", raising=False)
    draw_cohorts(tmp_path / "downloads")
    torch.manual_seed(0)
    (tmp_path / "weights" / "dermlip").mkdir(parents=True)
    models.write_open_clip(tmp_path / "weights" / "dermlip", embed_dim=512)
    models.write_monet(tmp_path / "weights" / "monet", patch_size=56)
    models.write_dinov3(tmp_path / "weights" / "dinov3", patch_size=56)
    tiny = ["--backbone", str(backbone), "--epochs", "1", "--image-size", "32"]

    def run(arguments):  # in this process, or each command would import PyTorch again
        done = CliRunner().invoke(app, arguments + tiny * (arguments[0] == "train-baseline"), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    printed = [run(shlex.split(line)) for line in re.findall(r"(?m)^dermhouse (.+)$", PAGE.read_text())]
    assert re.search(r"in_domain +cancer-baseline +source +0\.620 +0\.\d{3} ", printed[-1])
    warehouse = Warehouse(progress=False)
    figures = warehouse.sql("FROM paper_comparison")
    assert figures.height == 4 * 7 + 1
    assert figures["paper"].is_not_null().all()
    # The demo's source is small, and the paper's split leaves the baseline too few groups that it has not seen.
    lacking = figures.filter(pl.col("strict").is_null() | pl.col("note").is_not_null())
    assert lacking.select("encoder", "population").rows() == [("cancer-baseline", "source")] * 2
    assert lacking["note"].str.starts_with("strict: too few groups").all()
    assert figures["synthetic"].all()

    def ours(figure, encoder="monet"):
        return pytest.approx(figures.filter(figure=figure, encoder=encoder).select("paper", "strict").row(0))

    for figure, (value, relation) in {
        "in_domain": ("in_domain", "generalization_gap WHERE true"),
        "scin_category": ("shifted", "generalization_gap WHERE true"),
        "scin_condition": ("shifted_condition", "generalization_gap WHERE true"),
        "ddi_tone_gap": ("tone_gap", "generalization_gap WHERE true"),
        "lift_in_domain": ("lift", "purity_scores WHERE population = 'source' AND target = 'condition'"),
        "lift_scin": ("lift", "purity_scores WHERE population = 'scin' AND target = 'condition'"),
        "few_shot": (
            "balanced_accuracy",
            "adaptation WHERE population = 'scin' AND target = 'category' AND shots = 10",
        ),
    }.items():
        query = f"SELECT {value} FROM {relation} AND encoder = 'monet' ORDER BY protocol"
        assert tuple(warehouse.sql(query)[value]) == ours(figure)
    assert tuple(warehouse.sql("FROM lift_correlation WHERE population = 'scin'")["r"]) == ours("r", "all")

    parts = dict(warehouse.sql("SELECT part, count(*) FROM source_split WHERE encoder = 'monet' GROUP BY 1").rows())
    assert f"on {parts['train']} images, with {parts['validation']} to validate and {parts['test']} held" in printed[7]

    run(["train-baseline"])
    run(["embed", "-e", "cancer-baseline", "-c", "ham10000", "-c", "isic2019"])
    warehouse.analyze(protocol="paper", population="source")
    noted = warehouse.sql("SELECT figure FROM paper_comparison WHERE note LIKE '%only on unseen groups'")
    assert noted.rows() == [("in_domain",), ("lift_in_domain",)]
    inputs = """
        SELECT count(*), count(link) FROM _inputs JOIN _rows USING (cohort, image_id)
        LEFT JOIN _seen ON link = sha256('bytes ' || sha256)
        WHERE _inputs.protocol = 'paper' AND _inputs.encoder = 'cancer-baseline' AND population = 'source'
    """
    [(scored, seen)] = warehouse.sql(inputs).rows()
    assert (scored > 0, seen) == (True, 0)
