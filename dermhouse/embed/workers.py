"""Threads that read, decode and infer. Pillow, PyTorch and OpenVINO all release the GIL while they work."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import torch

from dermhouse.errors import DermhouseError


def map_ahead[T, R](work: Callable[[T], R], items: Iterable[T], *, threads: int) -> Generator[R, None, None]:
    """`map` on threads, a bounded distance ahead of its consumer. Closing it stops them."""
    torch_threads = torch.get_num_threads()
    # Each worker is one core's worth of work, so PyTorch must not start a team of threads under it.
    pool = ThreadPoolExecutor(threads, "dermhouse", initializer=_use_one_core)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)


def _use_one_core() -> None:
    torch.get_num_threads()  # PyTorch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)


def read_file(path: str, sha256: str | None = None) -> bytes:
    """The file's bytes, or a DermhouseError that says why they are not to be had."""
    try:
        data = Path(path).read_bytes()
    except FileNotFoundError as error:
        raise DermhouseError("the file is gone") from error
    except OSError as error:
        raise DermhouseError(f"the file cannot be read ({error.strerror})") from error
    if sha256 is not None and hashlib.sha256(data).hexdigest() != sha256:
        raise DermhouseError("the file has changed since it was ingested; ingest it again")
    return data
