"""The command line in real processes, forked from one that has imported the libraries so that they start at once."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from dermhouse import register_encoder
from dermhouse.cli import main
from tests.warehouse.clinic import tiny

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.warehouse.preloaded"])


class Ended(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    """`prepare` is called in the new process before the command, and `finish` after it."""

    def __init__(self, warehouse, *arguments, prepare=None, finish=None):
        self.printed = tempfile.TemporaryDirectory()
        argv = ["dermhouse", "-w", str(warehouse.path), *map(str, arguments)]
        self.process = FORKS.Process(target=_main, args=(argv, self.printed.name, prepare, finish))
        self.process.start()

    def wait(self):
        self.process.join()
        with self.printed as folder:
            ended = Ended(self.process.exitcode, *(Path(folder, name).read_text() for name in ("out", "err")))
        assert "Traceback" not in ended.err, ended.err
        return ended


def succeeds(warehouse, *arguments):
    ended = Command(warehouse, *arguments).wait()
    assert ended.code == 0, ended.err
    return ended


def refusal(warehouse, *arguments):
    ended = Command(warehouse, *arguments).wait()
    assert ended.code == 1, ended
    return ended.err


def _main(argv, printed, prepare, finish):
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(Path(printed, name), os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = argv
    register_encoder("tiny", tiny)
    if prepare:
        prepare()
    try:
        main()
    finally:
        if finish:
            finish()
