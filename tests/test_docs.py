"""The manual's examples run, and it names every command."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dermhouse import Warehouse
from dermhouse.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def copy(demo, tmp_path, monkeypatch):
    """The demo's warehouse, where the examples expect it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DERMHOUSE_WAREHOUSE", raising=False)
    return Warehouse(shutil.copytree(demo[0].path, tmp_path / "warehouse"), progress=False)


def test_the_cookbook_answers_its_questions(copy):
    shell("\n".join(blocks("docs/cookbook.md", "sh")))
    assert copy.sql("FROM probe_scores WHERE population = 'darker'").height
    assert copy.sql("SELECT len(vector) FROM 'atlas.parquet' LIMIT 1").item() == 512
    encoder = copy.status().encoders[-1].encoder
    x, images = copy.vectors(encoder, "cohort = 'ddi'")
    copy.import_embeddings((images["image_id"].to_list(), x[:, :8]), encoder="a second", cohort="ddi")
    copy.analyze(population="ddi")
    queries = blocks("docs/cookbook.md", "sql")
    assert len(queries) >= 15
    assert [query for query in queries if copy.sql(query).is_empty()] == []


def test_the_python_page_runs(copy):
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert copy.sql("FROM probe_scores WHERE population = 'north' AND encoder = 'first-64'").height


def test_the_relations_page_is_current():
    page = runpy.run_path(ROOT / "docs/relations.py")["page"]()
    assert (ROOT / "docs/relations.md").read_text(encoding="utf-8") == page + "\n", "run `make docs`"


def test_every_command_and_option_shown_exists_and_every_command_is_shown():
    commands = app.commands
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", "")
    shown = re.findall(
        r"(?m)(?:^|`)dermhouse (?:-w \S+ )?([a-z-]+)\b([^`\n|]*)", "\n".join(re.findall(r"(?s)```.*?```|`[^`]*`", text))
    )
    assert {name for name, _ in shown} - {"--help"} == commands.keys()
    for name, rest in shown:
        known = {flag for parameter in commands[name].params for flag in parameter.opts} | {"--help"}
        assert set(re.findall(r"(?<=[ \[])--?[a-z][a-z-]*", re.sub(r'".*"|#.*', "", rest))) <= known, (name, rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
