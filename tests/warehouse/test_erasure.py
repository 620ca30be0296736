"""After `remove`, what was removed is in no file."""

import polars as pl
import pytest

from dermhouse import DermhouseError
from tests.making import add, vectors_for
from tests.warehouse.clinic import contents, files_holding, picture, relabelled, value, write
from tests.warehouse.processes import refusal, succeeds

PATIENT = "Zq9-Withdrawn"


def test_a_patient_is_in_no_file(warehouse, rows, tmp_path):
    """Their id is also in their images' ids, in their files' names, and in rows that were left out."""
    theirs = pl.col("patient_id") == "c-pat-00000"
    rows = rows.with_columns(
        image_id=pl.when(theirs).then(pl.format(PATIENT + "_{}", "image_id")).otherwise("image_id"),
        patient_id=pl.when(theirs).then(pl.lit(PATIENT)).otherwise("patient_id"),
        age=pl.when(theirs).then(pl.lit("old")).otherwise(pl.lit("40")),
    )
    photos, n_theirs = tmp_path / "photos", rows.filter(patient_id=PATIENT).height
    for name in (*rows["image_id"], f"{PATIENT} stray", "elsewhere"):
        write(photos / f"{name}.png", picture(name))
    (photos / f"{PATIENT} stray.png").rename(tmp_path / "stray.png")
    warehouse.ingest(pl.DataFrame({"image_id": ["elsewhere"]}), cohort="other", images=photos)
    (tmp_path / "stray.png").rename(photos / f"{PATIENT} stray.png")
    warehouse.ingest(rows, cohort="c", images=photos)
    warehouse.import_embeddings(vectors_for(rows), encoder="e", cohort="c")
    warehouse.import_predictions(rows.select("image_id", predicted="condition"), model="m", cohort="c")
    warehouse.analyze(population="everyone", where="cohort = 'c'", encoders="model:m")
    warehouse.analyze(population="c")
    warehouse.ingest(relabelled(rows, -1), cohort="c")  # leaves superseded results
    warehouse.analyze(population="c", protocol="paper")
    warehouse.sql("CREATE SCHEMA mine; CREATE TABLE mine.copied AS FROM images")
    for name in ("report.html", ".sql-history", ".staging/left", ".training/left", "warehouse.duckdb.tmp/left"):
        write(warehouse.path / name, PATIENT)
    assert len(files_holding(warehouse.path, PATIENT)) > 10

    removed = succeeds(warehouse, "remove", "--patient", PATIENT.lower())

    assert files_holding(warehouse.path, PATIENT) == set()
    assert f"Removed {n_theirs} image" in removed.out
    assert "from your table copied" in removed.err
    assert value(warehouse, "SELECT count(*) FROM embeddings") == rows.height - n_theirs
    assert value(warehouse, "SELECT count(*) FROM mine.copied WHERE cohort = 'c'") == rows.height - n_theirs
    assert warehouse.check().faults == []


def test_the_id_in_another_column_of_an_analysts_table_is_reported(analysed):
    analysed.sql("CREATE TABLE calls AS SELECT 1 AS row, 'rang c-pat-00001 twice' AS note")
    assert any("calls still holds" in note for note in analysed.remove(patient="c-pat-00001").notes)
    assert value(analysed, "SELECT count(*) FROM calls") == 1


def test_analysts_objects_survive_the_rewriting_of_the_catalog(analysed):
    analysed.sql(
        """
        CREATE TYPE mood AS ENUM ('good');
        CREATE SEQUENCE numbers;
        CREATE TABLE zones (id INT PRIMARY KEY DEFAULT nextval('numbers'), mood mood);
        CREATE TABLE addresses (zone INT REFERENCES zones (id));
        INSERT INTO zones (mood) VALUES ('good');
        INSERT INTO addresses VALUES (1);
        COMMENT ON TABLE zones IS 'mine';
        CREATE MACRO twice(n) AS 2 * n;
        CREATE VIEW doubled AS SELECT twice(zone) FROM addresses;
        CREATE TABLE gone (n INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone
        """
    )
    comments = "SELECT table_name, column_name, comment FROM duckdb_columns() WHERE NOT internal ORDER BY ALL"
    before = analysed.sql(comments).drop_nulls()
    analysed.remove(patient="c-pat-00001")
    assert value(analysed, "FROM doubled") == 2
    assert value(analysed, "SELECT comment FROM duckdb_tables() WHERE table_name = 'zones'") == "mine"
    assert analysed.sql(comments).drop_nulls().equals(before)


def test_a_cohort_and_an_encoder_are_in_no_file(analysed, rows):
    before = contents(analysed)
    add(analysed, "Zq9-cohort", rows.with_columns(image_id="Zq9" + pl.col("image_id")))
    analysed.import_embeddings(vectors_for(rows, seed=1), encoder="Zq9-encoder", cohort="c")
    analysed.analyze()
    analysed.remove(cohort="Zq9-cohort")
    analysed.remove(encoder="Zq9-encoder")
    assert files_holding(analysed.path, "Zq9") == set()
    assert contents(analysed) == before


def test_an_id_that_two_cohorts_use_needs_the_cohort(analysed, rows):
    analysed.ingest(rows, cohort="d")
    with pytest.raises(DermhouseError, match="Say which with -c"):
        analysed.remove(patient="c-pat-00001")
    analysed.remove(patient="c-pat-00001", cohort="d")
    assert value(analysed, "SELECT DISTINCT cohort FROM images WHERE patient_id = 'c-pat-00001'") == "c"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Name one thing"), (["--patient", "%"], "Nothing was removed"), (["-c", "x"], "has no cohort 'x'")],
)
def test_mistakes_remove_nothing(analysed, original, arguments, message):
    assert message in refusal(analysed, "remove", *arguments)
    assert contents(analysed) == contents(original)
