"""Where work runs: this machine's cores, or a Dask cluster. Results come back to the one process that commits."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

lazy import loky
lazy from distributed import Client, KilledWorker, LocalCluster
lazy from distributed.client import ClosedClientError
lazy from distributed.comm.core import CommClosedError
lazy from threadpoolctl import threadpool_limits

from dermhouse.errors import DermhouseError
from dermhouse.machine import usable_cores

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
CORES = usable_cores()
FAISS_NEEDS_ITS_OWN_PROCESS = sys.platform == "darwin"
"""There FAISS and PyTorch each bring an OpenMP runtime, and the two crash together."""
CONNECT_SECONDS = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]
    """How many tasks can run at once. A cluster's workers come and go."""

    def map[R](self, function: Callable[..., R], tasks: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        """Results as they finish. A task's arguments are made only when a worker will soon be free."""
        pending: set[Future[R]] = set()
        try:
            for arguments in tasks:
                pending.add(self.executor.submit(function, *arguments))
                while len(pending) > self.count():
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            while pending:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def local_workers() -> Iterator[Workers]:
    """One task to a core, each on one BLAS thread: that beats one task on all, and gives the same sums everywhere."""
    if FAISS_NEEDS_ITS_OWN_PROCESS:
        yield Workers(loky.get_reusable_executor(CORES, env=ONE_THREAD), lambda: CORES)
        return
    with threadpool_limits(1), ThreadPoolExecutor(CORES) as executor:
        yield Workers(executor, lambda: CORES)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """`address` is a Dask scheduler's, or `local` for worker processes that only this machine can reach."""
    if not find_spec("distributed"):
        raise DermhouseError(
            "--cluster needs the extra `cluster`. In a clone of dermhouse, run: pip install '.[cluster]'"
        )
    with ExitStack() as stack:
        try:
            scheduler = stack.enter_context(_local_cluster()) if address == "local" else address
            client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise DermhouseError(f"No Dask scheduler answers at {address}: {error}") from None
        if not client.nthreads():
            _log.warning("The scheduler at %s has no workers yet. Waiting for one.", address)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # a task's vectors go to one worker, once
        try:
            yield Workers(client.get_executor(pure=False), lambda: 2 * max(sum(client.nthreads().values()), 1))
        except KilledWorker as error:
            raise DermhouseError(f"One task killed several workers, most likely for lack of memory: {error}") from None
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise DermhouseError(
                f"The scheduler at {address} went away ({error}). What was committed is kept: start it again, "
                "then run this command again."
            ) from None


def _local_cluster() -> LocalCluster:
    loopback = "127.0.0.1"
    return LocalCluster(
        n_workers=CORES,
        threads_per_worker=1,
        host=loopback,
        memory_limit=0,
        silence_logs=logging.ERROR,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{loopback}:0"},
    )
