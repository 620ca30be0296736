"""`embed` and `analyze` on other processes give what they give in this one."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import loky
import psutil
import pytest

from dermhouse import DermhouseError, Warehouse
from dermhouse.commands import engines, workers
from tests.warehouse.clinic import contents, photograph
from tests.warehouse.processes import Command

DIES_IN_ITS_THIRD_TASK = """
import itertools, os, signal
from distributed import WorkerPlugin

class Doom(WorkerPlugin):
    started = itertools.count(1)

    def transition(self, key, start, finish, **_):
        if finish == "executing" and next(self.started) == 3:
            os.kill({victim}, signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(Doom(), name="doom")
"""


@pytest.fixture
def expected(warehouse, tmp_path, rows):
    """What a warehouse holds without a cluster. `warehouse` has the same cohort, not yet embedded."""
    alone, sheet = Warehouse(tmp_path / "alone", progress=False), photograph(tmp_path / "photos", rows)
    warehouse.ingest(sheet)
    alone.ingest(sheet)
    alone.embed("tiny")
    alone.analyze()
    return contents(alone)


class Dask:
    """A real scheduler on loopback, and workers for it."""

    def __init__(self, folder, stack):
        self.folder, self.stack, file = folder, stack, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]

    def worker(self, *, kills=None):
        script = self.folder / "doom.py"
        script.write_text(DIES_IN_ITS_THIRD_TASK.format(victim=kills))
        preload = ["--preload", script] if kills else []
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        return self._start("worker", self.address, *options, *preload)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        environment = os.environ | workers.ONE_THREAD | {"PYTHONPATH": str(Path(__file__).parents[2])}
        process = subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], env=environment)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(tmp_path, stack)


def test_a_local_cluster_listens_on_loopback_only(warehouse, expected):
    for arguments in (["embed", "-e", "tiny"], ["analyze"]):
        command, listeners = Command(warehouse, *arguments, "--cluster", "local"), set()
        parent = psutil.Process(command.process.pid)
        while command.process.is_alive():
            try:
                for process in (parent, *parent.children(recursive=True)):
                    listening = (each for each in process.net_connections() if each.status == psutil.CONN_LISTEN)
                    listeners |= {(process.pid, each.laddr.ip) for each in listening}
            except psutil.Error:  # it has just ended
                pass
            time.sleep(0.3)
        ended = command.wait()
        assert ended.code == 0, ended.err
        assert len({pid for pid, _ in listeners}) > 1
        assert {address for _, address in listeners} == {"127.0.0.1"}
    assert contents(warehouse) == expected


def test_a_worker_killed_midway_loses_and_doubles_nothing(warehouse, expected, dask, rows, monkeypatch):
    monkeypatch.setattr(engines, "PHOTOS_PER_TASK", 16)

    def with_a_death(command):
        """The second worker starts once the first is dead, so that each must do a part."""
        doomed, successors = dask.worker(kills="os.getpid()"), []
        relief = threading.Thread(target=lambda: (doomed.wait(), successors.append(dask.worker())), daemon=True)
        relief.start()
        result = command()
        assert doomed.poll() == -signal.SIGKILL
        relief.join()
        successors[0].kill()
        return result

    assert with_a_death(lambda: warehouse.embed("tiny", cluster=dask.address)).new == {"tiny": rows.height}
    with_a_death(lambda: warehouse.analyze(cluster=dask.address))
    assert contents(warehouse) == expected
    assert warehouse.check().faults == []


def test_a_scheduler_that_dies_gets_a_message(analysed, dask):
    dask.worker(kills=dask.scheduler.pid)
    with pytest.raises(DermhouseError, match="went away"):
        analysed.analyze(protocol="paper", cluster=dask.address)
    assert analysed.check().faults == []


def test_an_address_with_no_scheduler_gets_a_message(analysed, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(DermhouseError, match="No Dask scheduler answers"):
            analysed.analyze(protocol="paper", cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_analysing_in_processes_of_its_own_as_on_macos(warehouse, expected, monkeypatch):
    monkeypatch.setattr(workers, "FAISS_NEEDS_ITS_OWN_PROCESS", True)
    warehouse.embed("tiny")
    before = set(psutil.Process().children())
    warehouse.analyze()
    assert set(psutil.Process().children()) - before
    loky.get_reusable_executor(workers.CORES, env=workers.ONE_THREAD).shutdown()
    assert contents(warehouse) == expected
