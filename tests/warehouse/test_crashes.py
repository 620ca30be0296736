"""All or nothing: commands that are killed, or that run out of disk, while they write."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

import pytest

from dermhouse import Warehouse
from dermhouse.commands import analyzing, embedding
from dermhouse.warehouse import writer
from tests.making import cohort
from tests.warehouse.clinic import Backup, contents, files_holding, photograph, value
from tests.warehouse.processes import FORKS, Command, succeeds

PATIENT = "c-pat-00003"
KILLS = {"ingest": 12, "embed": 12, "analyze": 12, "remove": 14}
WRITING = ("add_file", "commit", "_publish", "reclaim", "_discard")


@dataclass
class Stage:
    """A command, the folder that it starts from, and what it does when left alone."""

    arguments: list
    start: Backup
    before: dict
    after: dict
    lines: Counter


class Watch:
    """Counts the writer's lines as a command runs them. At the `fatal` one it is killed, or asks to be."""

    def __init__(self, pipe, fatal=None, *, at_once=False):
        self.pipe, self.fatal, self.at_once, self.lines = pipe, fatal, at_once, Counter()

    def start(self):
        embedding.SHARD_BYTES, analyzing.COMMIT_SECONDS = 1000, 0  # so that they commit part of their work
        monitoring = sys.monitoring
        monitoring.use_tool_id(monitoring.DEBUGGER_ID, "crashes")
        monitoring.register_callback(monitoring.DEBUGGER_ID, monitoring.events.LINE, self.reach)
        for name in WRITING:
            code = getattr(writer.Writer, name).__code__
            monitoring.set_local_events(monitoring.DEBUGGER_ID, code, monitoring.events.LINE)

    def reach(self, code, line):
        self.lines[line] += 1
        if (line, self.lines[line]) == self.fatal:
            self.pipe.send("now")
            if self.at_once:
                os.kill(os.getpid(), signal.SIGKILL)

    def finish(self):
        self.pipe.send(self.lines)
        if self.fatal:
            signal.pause()


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    base, rows = tmp_path_factory.mktemp("crashes"), cohort(44)
    warehouse = Warehouse(base / "warehouse", progress=False)
    warehouse.ingest(photograph(base / "photos", rows.head(10)))
    commands = {
        "ingest": ["ingest", photograph(base / "photos", rows)],
        "embed": ["embed", "-e", "tiny"],
        "analyze": ["analyze"],
        "remove": ["remove", "--patient", PATIENT],
    }
    made = {}
    for name, arguments in commands.items():
        start, before = Backup(warehouse, base / name), contents(warehouse)
        heard, told = FORKS.Pipe()
        watch = Watch(told)
        assert Command(warehouse, *arguments, prepare=watch.start, finish=watch.finish).wait().code == 0
        made[name] = Stage(arguments, start, before, contents(warehouse), heard.recv())
        assert made[name].after != before
    assert made["analyze"].after["probe_scores"]
    return made


def assert_recovers(warehouse, name, stage):
    assert warehouse.check().faults == []
    state = contents(warehouse)
    if name in ("ingest", "remove"):
        assert state in (stage.before, stage.after)
    assert set(state["embeddings"]) <= {*stage.before["embeddings"], *stage.after["embeddings"]}
    if not (name == "remove" and state == stage.after):  # then there is no such patient any more
        succeeds(warehouse, *stage.arguments)
    assert contents(warehouse) == stage.after
    if name == "remove":
        assert files_holding(warehouse.path, PATIENT) == set()


@pytest.mark.parametrize(("name", "seed"), [(name, seed) for name, n in KILLS.items() for seed in range(n)])
def test_killed_while_writing(stages, name, seed):
    """Every other kill falls between two lines of the writer, and the rest within whatever call follows."""
    stage = stages[name]
    line = random.Random(name).sample(sorted(stage.lines), KILLS[name])[seed]
    heard, told = FORKS.Pipe()
    watch = Watch(told, (line, random.Random(seed).randint(1, stage.lines[line])), at_once=seed % 2 == 0)
    warehouse = stage.start.restore()
    command = Command(warehouse, *stage.arguments, prepare=watch.start, finish=watch.finish)
    told.close()
    heard.recv()
    time.sleep(random.Random(seed).uniform(0, 0.002))
    command.process.kill()
    assert command.wait().code == -signal.SIGKILL
    assert_recovers(warehouse, name, stage)


def test_embed_resumes_from_its_last_commit(stages):
    stage = stages["embed"]
    first_line = writer.Writer.commit.__code__.co_firstlineno
    line = min(line for line in stage.lines if line > first_line)
    _heard, told = FORKS.Pipe()
    watch = Watch(told, (line, 2), at_once=True)
    warehouse = stage.start.restore()
    Command(warehouse, *stage.arguments, prepare=watch.start).wait()
    kept = value(warehouse, "SELECT count(*) FROM embeddings")
    assert 0 < kept < len(stage.after["embeddings"])
    assert warehouse.embed().new == {"tiny": len(stage.after["embeddings"]) - kept}


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, or None where mounting is not allowed."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True).returncode:
        yield None
    else:
        yield disk
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("room", [0.5, 1.02, 1.6])
@pytest.mark.parametrize("name", KILLS)
def test_a_full_disk(stages, small_disk, tmp_path, name, room):
    """With room for half of a copy of the catalog, for the working copy alone, or for not quite two."""
    stage = stages[name]
    warehouse = Warehouse(shutil.copytree(stage.start.folder, (small_disk or tmp_path) / "warehouse"), progress=False)
    warehouse.status()
    free, limit = int(room * (warehouse.path / "warehouse.duckdb").stat().st_size), None
    if small_disk:
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - free))
    else:
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (free // 4, free // 4))
    ended = Command(warehouse, *stage.arguments, prepare=limit).wait()
    if ended.code or room < 1.5:  # an erasure writes a smaller catalog, which may fit
        assert ended.code == 1
        assert "Check free space" in ended.err
        assert contents(warehouse) == stage.before
    if small_disk:
        (small_disk / "ballast").unlink()
    assert_recovers(warehouse, name, stage)
