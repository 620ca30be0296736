"""Vectors and answers made elsewhere, at any size."""

import numpy as np
import polars as pl
import pytest

from benchmarks import million
from dermhouse.commands import importing
from dermhouse.ingest import vectors
from tests.warehouse.clinic import contents, value, write
from tests.warehouse.processes import refusal

IDS = ["c-img-00000", "c-img-00001"]


@pytest.mark.parametrize(
    ("ids", "matrix", "options", "message"),
    [
        (IDS, np.ones((2, 5)), [], "are 16 wide"),
        (IDS, np.full((2, 16), np.nan), [], "NaN"),
        (IDS[:1] * 2, np.ones((2, 16)), [], "more than once"),
        ([IDS[0], f"{IDS[0]}.jpg"], np.ones((2, 16)), [], "all mean the image"),
        (["x", "y"], np.ones((2, 16)), [], "No id names an image of c"),
        (np.array(IDS, object), np.ones((2, 16)), [], "pickled"),
        (IDS, np.ones((2, 16)), ["-c", "cc"], "Did you mean c?"),
        (IDS, np.ones((2, 16)), ["-e", "model:m"], "are for import-predictions"),
    ],
)
def test_a_refused_import_changes_nothing(analysed, tmp_path, ids, matrix, options, message):
    np.savez(tmp_path / "v.npz", ids=ids, vectors=matrix)
    files = {path: path.stat().st_mtime_ns for path in analysed.path.rglob("*.*")}
    assert message in refusal(analysed, "import-embeddings", tmp_path / "v.npz", "-e", "e", "-c", "c", *options)
    assert {path: path.stat().st_mtime_ns for path in analysed.path.rglob("*.*")} == files


def test_answers_in_other_words_are_refused(analysed, original, tmp_path):
    answers = write(tmp_path / "answers.csv", f"image_id,predicted\n{IDS[0]},class 7\n")
    assert "No predicted label" in refusal(analysed, "import-predictions", answers, "--model", "m", "-c", "c")
    assert contents(analysed, ["encoders"]) == contents(original, ["encoders"])


def test_each_image_gets_its_own_vector_across_batches_and_shards(warehouse, monkeypatch):
    """A name that is no image has a batch to itself, where it could pass for a namesake in a moved folder."""
    monkeypatch.setattr(vectors, "BATCH_VALUES", 64)
    monkeypatch.setattr(importing, "SHARD_BYTES", 3 * 8)
    files = {"a": "p0/A.jpg", "b": "p1/B.jpg", "c": "p2/C.jpg", "c again": "p2/C.jpg", "d": "p3/D.jpg"}
    warehouse.ingest(pl.DataFrame({"image_id": list(files), "path": list(files.values())}), cohort="c")
    names = ["p9/A.jpg", "x", "y", "p3/D.jpg", "z", "p2/C.jpg", "b"]
    imported = warehouse.import_embeddings((names, [[place, 1] for place in range(7)]), encoder="e", cohort="c")
    stored = warehouse.sql("SELECT image_id, vector[1] FROM embeddings ORDER BY ALL").rows()
    assert stored == [("b", 6), ("c", 5), ("c again", 5), ("d", 3)]
    assert imported.unmatched == ["p9/A.jpg", "x", "y", "z"]
    assert value(warehouse, "SELECT count(*) FROM problems WHERE stage = 'import'") == 4


def test_similar_images_ranks_by_cosine_outside_the_group(warehouse):
    ids = ["query", "same patient", "zero", "far", "near"]
    warehouse.ingest(pl.DataFrame({"image_id": ids, "patient_id": list("11234")}), cohort="c")
    warehouse.import_embeddings((ids, [[1, 0], [1, 0], [0, 0], [-1, 0], [3, 4]]), encoder="e", cohort="c")
    warehouse.import_embeddings((ids, np.ones((5, 3))), encoder="wider", cohort="c")
    found = warehouse.sql("SELECT image_id, similarity FROM similar_images('embedded_images', 'e', 'c', 'query')")
    assert found.rows() == [("near", pytest.approx(0.6)), ("far", -1), ("zero", None)]


def test_the_million_row_benchmark_runs_at_a_small_size(tmp_path):
    steps = million.run(600, folder=tmp_path)
    assert pl.read_csv(steps["tone × category"].printed.encode())["n"].sum() == 600
    assert pl.read_csv(steps["similarity search"].printed.encode()).height == 10
    assert "700 images" in steps["add 100 rows"].printed
    assert all(20e6 < step.peak_bytes < 1e9 for step in steps.values())
    assert list(tmp_path.iterdir()) == []
