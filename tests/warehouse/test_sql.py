"""`sql` makes analysts' own relations, and cannot damage ours."""

import pytest

from dermhouse import DermhouseError
from tests.warehouse.clinic import contents, relabelled, value, write


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE mine AS SELECT 2",
        "-- a note\n/* and another */ CREATE VIEW mine AS SELECT count(DISTINCT sex) FROM images",
        "CREATE MACRO two() AS 2; CREATE VIEW mine AS SELECT two()",
        "CREATE TABLE mine AS PIVOT (SELECT 'a' AS k, 2 AS v) ON k USING sum(v)",
        "COPY (SELECT 2) TO '{folder}/2.csv'; CREATE TABLE mine (n INT); /* back */ COPY mine FROM '{folder}/2.csv'",
        "BEGIN; CREATE TABLE mine AS SELECT 2; COMMIT",
        "CREATE TEMP TABLE images AS SELECT 2; CREATE TEMP MACRO sum(x) AS 0; CREATE TABLE mine AS FROM images",
        "CREATE TABLE mine AS SELECT 2; SET default_collation = 'nocase'; USE memory; DETACH warehouse",
        "CREATE TABLE changed AS SELECT 2; CREATE TABLE nodes (n INT); CREATE VIEW incoming AS FROM changed;"
        "CREATE VIEW found AS FROM incoming; CREATE VIEW mine AS FROM found UNION ALL FROM nodes",
    ],
)
def test_analysts_relations_are_kept(analysed, original, rows, tmp_path, script):
    analysed.sql(script.format(folder=tmp_path))
    assert contents(analysed, ["analyses"]) == contents(original, ["analyses"])
    analysed.ingest(relabelled(rows), cohort="c")
    assert analysed.sql("FROM mine")[0, 0] == 2


@pytest.mark.parametrize(
    "script",
    [
        "DROP VIEW images",
        "/* quietly */ DELETE FROM _rows WHERE image_id = 'c-img-00000'",
        "EXPLAIN ANALYZE DELETE FROM score_history",
        "UPDATE cohorts SET role = 'tone'",
        "CREATE TABLE mine (n INT); CREATE OR REPLACE VIEW probe_scores AS SELECT 1",
        "ALTER TABLE encoders RENAME TO mine",
        "ALTER TABLE _rows ADD COLUMN mine INT",
        "CREATE UNIQUE INDEX mine ON cohorts (synthetic)",
        "COMMENT ON VIEW images IS 'mine'",
        "DROP MACRO TABLE similar_images",
        "CREATE MACRO SUM(x) AS 0",
        "CREATE MACRO hash(x) AS 0; UPDATE _rows SET sex = NULL",
        "CREATE TEMP TABLE _rows AS FROM _rows; DELETE FROM warehouse.main._rows",
        "BEGIN; CREATE TABLE mine (n INT)",
        "CREATE TABLE mine (n INT); SELECT error('half way')",
        "COPY images TO '{folder}/warehouse.duckdb'",
        "COPY (SELECT 'é') TO /* here */ $${shard}$$",
        "COPY images TO ('{folder}/' || 'warehouse.duckdb')",
        "COPY images TO '{folder}/..' (PARTITION_BY sex, OVERWRITE)",
        "EXPORT DATABASE '{folder}'",
        "EXPORT DATABASE memory TO '{folder}/data'",
        "DETACH DATABASE IF EXISTS nothing; ATTACH IF NOT EXISTS 'duckdb:{folder}/warehouse.duckdb' AS again",
    ],
)
def test_our_relations_and_files_cannot_be_changed(analysed, script):
    def files():
        return {path: path.read_bytes() for path in analysed.path.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(DermhouseError, match=r"Nothing was changed|could damage|as plain text|half way"):
        analysed.sql(script.format(folder=analysed.path, shard=next(analysed.path.glob("data/*"))))
    assert files() == before


def test_queries_commit_nothing(analysed, rows, tmp_path):
    catalog = (analysed.path / "warehouse.duckdb").stat()
    assert analysed.sql("-- wide\nPIVOT images ON sex USING count(*) GROUP BY cohort").columns[1:] == ["female", "male"]
    analysed.sql(f"COPY (SELECT image_id FROM images) TO '{tmp_path}/ids.csv'")
    assert len((tmp_path / "ids.csv").read_text().splitlines()) == rows.height + 1
    assert (analysed.path / "warehouse.duckdb").stat().st_mtime_ns == catalog.st_mtime_ns


def test_another_database_is_never_written_to_twice(analysed, tmp_path):
    attach = f"ATTACH '{tmp_path}/theirs.duckdb'"
    analysed.sql(f"{attach}; CREATE TABLE theirs.t (n INT)")
    with pytest.raises(DermhouseError, match="READ_ONLY"):
        analysed.sql(f"{attach}; INSERT INTO theirs.t VALUES (1); CREATE TABLE mine AS FROM theirs.t")
    analysed.sql(f"{attach} (READ_ONLY); CREATE TABLE mine AS FROM theirs.t")
    assert value(analysed, "FROM mine") == 1


def test_a_population_whose_file_is_gone_stops_no_erasure(analysed, rows, tmp_path):
    chosen = write(tmp_path / "chosen.csv", rows.select("image_id").head(2).write_csv())
    analysed.analyze(population="mine", where=f"image_id IN (FROM '{chosen}')")
    chosen.unlink()
    assert analysed.remove(patient="c-pat-00009").n_images > 0


def test_a_misspelt_relation_gets_a_suggestion_even_in_a_transaction(analysed):
    with pytest.raises(DermhouseError, match="Did you mean probe_scores"):
        analysed.sql("BEGIN; FROM probe_score")
