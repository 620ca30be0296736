"""Colleagues who have the warehouse open, and second writers."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import psutil
import pytest

from dermhouse import DermhouseError
from dermhouse.warehouse import store
from dermhouse.warehouse.folder import Folder
from tests.making import cohort
from tests.warehouse.clinic import photograph, relabelled, value, write
from tests.warehouse.processes import Command, refusal, succeeds

PYTHON_CLIENT = """
import duckdb, sys
db = duckdb.connect(sys.argv[-1], read_only="-readonly" in sys.argv)
for line in sys.stdin:
    print(db.execute(line).fetchone()[0], flush=True)
"""
CLIENTS = {
    "this release": [sys.executable, "-c", PYTHON_CLIENT],
    "1.5": [str(Path(sys.executable).with_name("duckdb")), "-noheader", "-list", "-bail"],
}
SUMMARY = """SELECT concat_ws(' ', (SELECT count(*) FROM images), (SELECT sum(hash(vector)) FROM embeddings),
    (SELECT sum(hash(predicted)) FROM predictions), (SELECT min(balanced_accuracy) FROM probe_scores))"""


@pytest.fixture(params=CLIENTS)
def client(request, analysed):
    """Opens the catalog in another process, which answers each line with one value until it is killed."""

    @contextmanager
    def opened(*flags):
        command = [*CLIENTS[request.param], *flags, analysed.path / "warehouse.duckdb"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/") as process:

            def ask(query):
                print(" ".join(query.split()) + ";", file=process.stdin, flush=True)
                answer = process.stdout.readline().strip()
                assert answer, "the client stopped with an error"
                return answer

            yield ask
            launcher = psutil.Process(process.pid)
            [client] = launcher.children() or [launcher]  # the 1.5 client is started by a script
            client.kill()

    return opened


def test_a_reader_keeps_its_state_and_blocks_nothing(analysed, client, rows, tmp_path):
    with client("-readonly") as ask, analysed.connect() as notebook:
        before, in_notebook = ask(SUMMARY), notebook.sql(SUMMARY).fetchall()
        sheet = photograph(tmp_path / "photos", rows.update(relabelled(rows), on="image_id").head(8))
        for arguments in (["ingest", sheet, "--as", "c"], ["embed", "-e", "tiny"], ["analyze", "-e", "e"]):
            command = Command(analysed, *arguments)
            assert ask(SUMMARY) == before
            assert command.wait().code == 0
            assert ask(SUMMARY) == before
        assert notebook.sql(SUMMARY).fetchall() == in_notebook
        with client("-readonly") as ask_anew:
            assert ask_anew(SUMMARY) != before


def test_a_read_write_client_loses_nothing_live_or_crashed(analysed, client, rows, tmp_path):
    sheet = write(tmp_path / "c.csv", relabelled(rows).write_csv())
    with client() as ask:
        assert ask("CREATE TABLE notes AS SELECT 'first' AS note; SELECT count(*) FROM notes") == "1"
        for arguments in (["ingest", sheet], ["status"]):
            assert "open read-write" in refusal(analysed, *arguments)
        assert ask("INSERT INTO notes VALUES ('second'); SELECT count(*) FROM notes") == "2"
    assert (analysed.path / "warehouse.duckdb.wal").exists()
    assert value(analysed, "SELECT count(*) FROM notes") == 2
    assert "1 updated" in succeeds(analysed, "ingest", sheet).out
    analysed.remove(patient="c-pat-00009")
    with client() as ask:
        assert ask("SELECT count(*) FROM notes") == "2"
    assert analysed.check().faults == []


def test_a_refusal_does_not_release_the_lock_of_a_client_in_the_same_notebook(analysed, rows):
    with duckdb.connect(analysed.path / "warehouse.duckdb") as db:
        for attempt in 2 * [analysed.status, analysed.analyze]:
            with pytest.raises(DermhouseError, match="open read-write"):
                attempt()
        db.execute("CREATE TABLE notes AS SELECT 1")
    analysed.ingest(relabelled(rows), cohort="c")
    assert value(analysed, "FROM notes") == 1


def test_a_writer_keeps_out_writers_and_read_write_clients_but_no_reader(analysed):
    with store.writing(Folder(analysed.path)) as writer:
        writer.commit()  # the lock must pass to the new catalog
        assert "Another dermhouse command is writing" in refusal(analysed, "analyze")
        script = "CREATE TEMP TABLE t (n INT); INSERT INTO t VALUES (41); SELECT n + 1 FROM t"
        assert "42" in succeeds(analysed, "sql", script).out
        opened = subprocess.run([*CLIENTS["1.5"], analysed.path / "warehouse.duckdb", "SELECT 1"], capture_output=True)
        assert b"lock" in opened.stderr


def test_writers_that_race_lose_nothing(warehouse, tmp_path):
    sheets = [write(tmp_path / f"{name}.csv", cohort(5, prefix=name).write_csv()) for name in "abcd"]
    while waiting := sheets:
        commands = [Command(warehouse, "ingest", sheet) for sheet in waiting]
        ended = [command.wait() for command in commands]
        assert all("Another dermhouse command is writing" in each.err for each in ended if each.code)
        sheets = [sheet for sheet, each in zip(waiting, ended, strict=True) if each.code]
        assert len(sheets) < len(waiting)
    assert [(each.cohort, each.n_images) for each in warehouse.status().cohorts] == [
        (name, cohort(5).height) for name in "abcd"
    ]
