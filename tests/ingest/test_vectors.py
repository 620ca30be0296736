import numpy as np
import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_vectors, vectors, vectors_from_arrays

IDS = [f"{number:03}" for number in range(7)]
MATRIX = np.random.default_rng(0).standard_normal((7, 12), np.float32)
COLUMNS = pl.DataFrame(MATRIX, schema=[f"e{n}" for n in range(12)]).with_columns(image_id=pl.Series(IDS), age=40)
LISTS = pl.DataFrame({"id": IDS, "vector": MATRIX.tolist(), "age": 40})
WRITERS = {
    "plain.npz": lambda path: np.savez(path, ids=IDS, vectors=MATRIX),
    "packed.npz": lambda path: np.savez_compressed(path, ids=np.array(IDS, "S"), vectors=MATRIX.astype(">f8")),
    "by_column.npz": lambda path: np.savez(path, ids=IDS, vectors=np.asfortranarray(MATRIX)),
    "lists.parquet": LISTS.write_parquet,
    "arrays.parquet": pl.DataFrame({"file": IDS, "embedding": MATRIX}).write_parquet,
    "columns.parquet": COLUMNS.select(sorted(COLUMNS.columns)).write_parquet,
    "columns.csv": COLUMNS.write_csv,
    "lists.csv": pl.DataFrame({"id": IDS, "vector": map(str, MATRIX.tolist())}).write_csv,
}


@pytest.fixture(autouse=True)
def batches_of_three(monkeypatch):
    monkeypatch.setattr(vectors, "BATCH_VALUES", 3 * 64)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_vectors(tmp_path, name):
    WRITERS[name](tmp_path / name)
    ids, matrices = zip(*read_vectors(tmp_path / name), strict=True)
    assert [name for batch in ids for name in batch] == IDS
    assert name.endswith(".csv") or len(ids) == 3
    np.testing.assert_array_equal(np.concatenate(matrices), MATRIX, strict=True)


def test_integer_ids_become_text(tmp_path):
    np.savez(tmp_path / "v.npz", ids=[-(2**62) - 1, 2], vectors=np.eye(2))
    assert next(read_vectors(tmp_path / "v.npz"))[0] == [str(-(2**62) - 1), "2"]


@pytest.mark.parametrize(
    ("ids", "rows", "message"),
    [
        ("abc", [[1, 2], [1, np.nan], [1e300, 1]], "'b', 'c' hold NaN"),
        ("abcd", [[1, 2], [1, 2], [1, 2], [1, 2, 3]], "'d' do not have the others' width of 2"),
        ("abca", [[1, 2]] * 4, "'a' come more than once"),
        (["a", ""], [[1, 2]] * 2, "vector 2 has no id"),
        ("", [], "no vectors"),
    ],
)
def test_faults_are_named(tmp_path, ids, rows, message):
    frame = pl.DataFrame({"id": list(ids), "v": rows}, schema={"id": pl.String, "v": pl.List(pl.Float64)})
    frame.write_parquet(tmp_path / "v.parquet")
    frame.with_columns(v=pl.Series(map(str, rows), dtype=pl.String)).write_csv(tmp_path / "v.csv")
    for batches in (
        vectors_from_arrays(list(ids), rows),
        read_vectors(tmp_path / "v.parquet"),
        read_vectors(tmp_path / "v.csv"),
    ):
        with pytest.raises(DermhouseError, match=message):
            list(batches)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": np.array(IDS, object), "vectors": MATRIX}, "pickled"),
        ({"ids": IDS[1:], "vectors": MATRIX}, "6 ids and 7 vectors"),
        ({"ids": np.ones(7), "vectors": MATRIX}, "text or integers"),
        ({"ids": IDS, "vectors": MATRIX[:, None]}, "shape"),
        ({"names": IDS}, "holds 'names'"),
    ],
)
def test_faulty_archives(tmp_path, arrays, message):
    np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(DermhouseError, match=message):
        list(read_vectors(tmp_path / "v.npz"))


@pytest.mark.parametrize("name", ["plain.npz", "lists.parquet", "columns.csv"])
def test_a_file_that_was_cut_short(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(DermhouseError, match=name):
        list(read_vectors(path))
