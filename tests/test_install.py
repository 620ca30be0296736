"""The built wheel, outside the checkout and without its extras."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from tests.making import cohort, vectors_for

ROOT = Path(__file__).parents[1]


def required(name, found):
    """The distributions that installing `name` with no extra brings."""
    for requirement in map(Requirement, importlib.metadata.requires(name) or ()):
        if requirement.name not in found and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
            found.add(requirement.name)
            required(requirement.name, found)
    return found


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A Python that has the wheel, and links to its declared dependencies alone."""
    folder = tmp_path_factory.mktemp("install")
    source, site = folder / "source", folder / "site"
    shutil.copytree(ROOT / "dermhouse", source / "dermhouse", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run(pip, check=True)
    shutil.rmtree(source)
    tops = {file.parts[0] for name in required("dermhouse", set()) for file in importlib.metadata.files(name)}
    for top in tops - {"..", "__pycache__"}:
        (site / top).symlink_to(Path(sysconfig.get_path("purelib"), top))

    def run(*arguments):
        command = [sys.executable, "-S", "-m", "dermhouse", *arguments]
        return subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
        )

    return folder, run


def test_the_wheel_holds_every_file_of_the_package(plain):
    def files(root):
        return {path.relative_to(root) for path in root.rglob("*.*") if "__pycache__" not in path.parts}

    assert files(plain[0] / "site/dermhouse") == files(ROOT / "dermhouse")


def test_everything_but_embedding_works_without_the_extras(plain):
    folder, run = plain
    (rows := cohort(100)).write_csv(folder / "clinic.csv")
    ids, x = vectors_for(rows)
    np.savez(folder / "vectors.npz", ids=ids, vectors=x)
    for arguments in (
        ["ingest", "clinic.csv"],
        ["import-embeddings", "vectors.npz", "-e", "e", "-c", "clinic"],
        ["analyze"],
        ["report", "-o", "report.html"],
    ):
        done = run(*arguments)
        assert done.returncode == 0, done.stderr
    assert run("sql", "--format", "csv", "SELECT count(*) AS n FROM probe_scores").stdout == "n\n3\n"
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")
    assert "pip install '.[embed]'" in run("embed", "-e", "dinov3").stderr
    assert "pip install '.[cluster]'" in run("analyze", "--protocol", "paper", "--cluster", "local").stderr
