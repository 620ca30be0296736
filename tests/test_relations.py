"""The warehouse from other DuckDB clients."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from dermhouse import Warehouse
from dermhouse.warehouse.schema import relations
from tests.making import add, cohort

OLDEST = Path(sys.executable).with_name("duckdb")
CALLS = {
    "slice_scores": "slice_scores('{0}scored_images', {{sex: sex, tone: tone_group}})",
    "similar_images": "similar_images('{0}embedded_images', 'e', 'source', 'h-img-00000')",
}
PUBLIC = [name for name in relations() if not name.startswith("_")]
DECOYS = "".join(f"CREATE TABLE {name} AS SELECT 1 AS decoy;" for name in relations())


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("relations"), progress=False)
    shared = cohort(3, prefix="x").with_columns(image_id=cohort(3)["image_id"].str.replace("c-img-", "ISIC_00"))
    for name, rows in {
        "source": cohort(130, prefix="h").vstack(shared),
        "clinic": cohort(130, seed=1).vstack(shared),
    }.items():
        for seed, encoder in enumerate("efg"):
            add(warehouse, name, rows, encoder, seed=seed)
    warehouse.analyze()
    warehouse.analyze(protocol="paper")
    return warehouse.path / "warehouse.duckdb"


def query(name, alias=""):
    return f"SELECT to_json(row) AS row FROM {alias}{CALLS.get(name, name).format(alias)} AS row"


def comparable(rows, number=float):
    """In the order of everything but their floats, whose last digits depend on the order of sums."""
    ordered = sorted(rows, key=lambda row: repr(json.loads(row, parse_float=lambda text: None)))
    return [json.loads(row, parse_float=number) for row in ordered]


def about(text):
    return pytest.approx(float(text), abs=1e-6)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_client_gets_the_same_rows_beside_decoys(catalog, name, tmp_path):
    with duckdb.connect(catalog, read_only=True) as db:
        expected = comparable((row for (row,) in db.execute(query(name)).fetchall()), about)
    attach = f"{DECOYS} ATTACH '{catalog}' AS other (READ_ONLY);"
    with duckdb.connect() as db:
        assert comparable(row for (row,) in db.execute(attach + query(name, "other.")).fetchall()) == expected
    oldest = [OLDEST, "-bail", "-noheader", "-list", "-c", attach + query(name, "other.")]
    done = subprocess.run(oldest, capture_output=True, text=True, cwd=tmp_path)
    assert done.stderr == ""
    assert comparable(done.stdout.splitlines()) == expected


def test_the_oldest_client_is_1_5_and_opens_the_file_directly(catalog):
    script = "SELECT version(), count(*) FROM tone_gap"
    done = subprocess.run([OLDEST, "-readonly", "-noheader", "-csv", catalog, script], capture_output=True, text=True)
    assert done.stdout.strip() == "v1.5.0,21"


def test_every_relation_and_column_has_a_comment(catalog):
    with duckdb.connect(catalog, read_only=True) as db:
        comments = db.execute(
            """
            SELECT table_name, comment FROM duckdb_columns() WHERE NOT internal
            UNION ALL SELECT table_name, comment FROM duckdb_tables()
            UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE NOT internal
            UNION ALL SELECT function_name, comment FROM duckdb_functions() WHERE NOT internal
            """
        ).fetchall()
    assert {name for name, _ in comments} == relations().keys()
    assert [name for name, comment in comments if not comment] == []
