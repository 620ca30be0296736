"""A warehouse that is moved, copied, damaged, oddly named or from another release."""

import re
import shutil

import duckdb
import pytest

from dermhouse import DermhouseError, Warehouse
from tests.making import add, vectors_for
from tests.warehouse.clinic import contents, photograph, value, write
from tests.warehouse.processes import refusal, succeeds

ODD_NAMES = ['it\'s "x"', "../../up/..", "x'); DROP TABLE _rows; --", "[a]*?{b} $1 %s \\ [/red]"]


def file_of(warehouse, relation):
    return warehouse.path / value(warehouse, "SELECT min(name) FROM _files WHERE relation = ?", [relation])


def moved(warehouse, folder):
    return Warehouse(warehouse.path.rename(folder / "moved"), progress=False)


@pytest.mark.parametrize("command", [["status"], ["sql", "SELECT 1"], ["check"], ["analyze"]])
def test_a_moved_warehouse_opens_in_any_client_after_any_command(analysed, original, tmp_path, command):
    elsewhere = moved(analysed, tmp_path)
    succeeds(elsewhere, *command)
    with duckdb.connect(elsewhere.path / "warehouse.duckdb", read_only=True) as db:
        assert len(db.table("predictions")) == value(original, "SELECT count(*) FROM predictions") > 0
    assert contents(elsewhere) == contents(original)


def test_a_copy_neither_changes_nor_needs_the_original(analysed, rows, tmp_path):
    analysed.ingest(photograph(analysed.path / "photos", rows.head(4)), cohort="inside")
    copy = Warehouse(shutil.copytree(analysed.path, tmp_path / "copy"), progress=False)
    files = {path: path.read_bytes() for path in analysed.path.rglob("*") if path.is_file()}
    copy.remove(patient="c-pat-00009")
    assert {path: path.read_bytes() for path in analysed.path.rglob("*") if path.is_file()} == files
    shutil.rmtree(analysed.path)
    assert copy.analyze().computed > 0
    assert copy.embed("tiny").new == {"tiny": 4}
    assert copy.check().faults == []


@pytest.mark.parametrize(
    ("relation", "harm", "has_moved"),
    [
        ("_vectors", "damaged", False),
        ("_vectors", "missing", True),
        ("predictions", "missing", False),
        ("predictions", "damaged", True),
    ],
)
def test_a_lost_file_is_named_and_repair_has_it_made_again(
    analysed, original, rows, tmp_path, relation, harm, has_moved
):
    path = file_of(analysed, relation)
    if harm == "missing":
        path.unlink()
    else:
        write(path, path.read_bytes()[:-100])
    warehouse = moved(analysed, tmp_path) if has_moved else analysed
    with pytest.raises(DermhouseError, match=f"{path.name} .* is {harm}.*check --repair"):
        warehouse.sql(f"FROM {relation}")
    assert f"{path.name} ({relation.strip('_')}) is {harm}" in refusal(warehouse, "check")
    checked = warehouse.check(repair=True)
    assert (checked.repaired, checked.faults) == (1, [])
    assert warehouse.status().analyses[0].stale > 0
    warehouse.import_embeddings(vectors_for(rows), encoder="e", cohort="c")
    warehouse.analyze()
    assert contents(warehouse) == contents(original)


def test_a_flipped_bit_is_never_read_as_another_vector(analysed):
    path, (stored, _) = file_of(analysed, "_vectors"), analysed.vectors("e")
    content = bytearray(path.read_bytes())
    content[content.index(stored[5].tobytes())] ^= 1
    write(path, bytes(content))
    for arguments in (["analyze", "--protocol", "paper"], ["remove", "--patient", "c-pat-00009"], ["check"]):
        assert f"{path.name} (vectors) is damaged" in refusal(analysed, *arguments)


def test_check_notices_what_a_read_write_client_did_to_our_relations(analysed):
    with duckdb.connect(analysed.path / "warehouse.duckdb") as db:
        db.execute("DROP VIEW tone_gap; UPDATE _rows SET given_category = 'other'")
    assert "tone_gap cannot be read" in analysed.check().faults[0]
    assert analysed.check(repair=True).faults == []
    assert analysed.sql("FROM probe_scores WHERE target = 'category'").is_empty()
    with duckdb.connect(analysed.path / "warehouse.duckdb") as db:
        db.execute("DELETE FROM _rows WHERE image_id = 'c-img-00000'")
    assert "their inputs have changed" in analysed.check().faults[0]


def test_a_newer_format_is_refused_and_left_alone(analysed):
    catalog = analysed.path / "warehouse.duckdb"
    with duckdb.connect(catalog) as db:
        db.execute("UPDATE _meta SET value = '99' WHERE key = 'format_version'")
    content = catalog.read_bytes()
    for arguments in (["status"], ["analyze"], ["check", "--repair"]):
        assert "has format 99" in refusal(analysed, *arguments)
    assert catalog.read_bytes() == content


def test_an_older_releases_views_are_renewed(analysed, original):
    with duckdb.connect(analysed.path / "warehouse.duckdb") as db:
        db.execute("UPDATE _meta SET value = 'older' WHERE key = 'schema'; CREATE OR REPLACE VIEW problems AS SELECT 1")
    assert contents(analysed) == contents(original)


def test_a_folder_that_is_no_warehouse_is_left_alone(warehouse):
    assert "There is no warehouse" in refusal(warehouse, "analyze")
    assert not warehouse.path.exists()
    catalog = write(warehouse.path / "warehouse.duckdb", "something else" * 1000)
    assert "could not be read" in refusal(warehouse, "analyze")
    catalog.unlink()
    duckdb.connect(catalog).close()
    assert "is not a dermhouse warehouse" in refusal(warehouse, "analyze")


@pytest.mark.parametrize("name", ["a\\b", "a?b"])
def test_a_path_that_duckdb_misreads_is_refused(tmp_path, name):
    with pytest.raises(DermhouseError, match="no backslash"):
        Warehouse(tmp_path / name)


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_stay_text(tmp_path, rows, name):
    """As the cohort, the encoder, a label, a patient, a column, and in the warehouse's path."""
    home = tmp_path / "a/b/c"
    warehouse = Warehouse(home / re.sub(r"[/?\\]", "|", name) / "encoder=x", progress=False)
    odd = rows.with_columns(
        rows["condition"].replace("tinea", name),
        rows["patient_id"].replace("c-pat-00001", name),
        rows["sex"].alias(name),
    )
    add(warehouse, name, odd, encoder=name)
    warehouse.analyze()
    query = "SELECT DISTINCT encoder, population, cohort FROM predictions WHERE truth = ?"
    assert warehouse.sql(query, [name]).rows() == [(name, name, name)]
    assert warehouse.remove(patient=name).n_images == odd.filter(patient_id=name).height
    assert succeeds(warehouse, "status").out.count(name) == 2
    assert warehouse.check().faults == []
    assert all(path.is_relative_to(warehouse.path) for path in tmp_path.rglob("*") if path.is_file())
    warehouse.remove(cohort=name)
    warehouse.remove(encoder=name)
    assert list(warehouse.path.glob("data/*")) == []
