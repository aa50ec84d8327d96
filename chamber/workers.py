"""Further processes, for commands with many independent jobs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from typing import Any, Protocol, TypeVar

from chamber.errors import Fault

MOST = 8
T = TypeVar("T")
Mapper = Callable[..., Iterator[Any]]
Jobs = Sequence[Callable[[], T]]


class Team(Protocol):
    def __call__(self, jobs: Jobs[T], here: Callable[[int], T]) -> list[T]:
        """Return each job's result. This process does a job by calling `here` with its place."""


def tune_for_batch() -> None:
    """Set this process up for long work with no deadlines. Call it before the large imports."""
    # By default, the libraries' objects are searched for garbage over and over, and again at exit.
    gc.set_threshold(500_000, 2)
    atexit.register(gc.freeze)
    # Once it has freed a block of this size, glibc reuses the memory of smaller ones. Until then it
    # asks the system for each large array anew: see M_MMAP_THRESHOLD in mallopt(3).
    bytes(30 * 2**20)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_for_batch()
    atexit.register(os._exit, 0)  # its parent waits for it, and it has nothing to put away


def _count(wanted: int, every_core: bool = False) -> int:
    return min(wanted, os.cpu_count() or 1, wanted if every_core else MOST)


class _Pool(ProcessPoolExecutor):
    if sys.platform != "win32":

        def submit(self, *args: Any, **kwargs: Any) -> Any:
            """A process that starts here inherits the mask, so Ctrl-C waits for its `_start`."""
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                return super().submit(*args, **kwargs)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _pool(count: int) -> Iterator[Executor]:
    pool = _Pool(count, get_context("spawn"), _start)
    try:
        yield pool
    except BrokenExecutor:
        raise Fault("a helping process was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def workers(wanted: int, every_core: bool = False) -> Iterator[Mapper]:
    """Give a `map` that shares its work among processes. Only this process acts on Ctrl-C."""
    if (count := _count(wanted, every_core)) < 2:
        yield map
        return
    with _pool(count) as pool:
        yield pool.map


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)


@contextmanager
def helper(wanted: bool, modules: Sequence[str]) -> Iterator[Mapper]:
    """Give a `map` whose work is done by one other process, while this one goes on. Until there is
    work, that process imports these modules."""
    if _count(1 + wanted) < 2:
        yield map
        return
    with _pool(1) as pool:
        pool.submit(_import, modules)
        yield pool.map


def _shared(pool: Executor, helpers: int, jobs: Jobs[T], here: Callable[[int], T]) -> list[T]:
    # A pool of processes takes jobs before it has time for them. A thread takes one at a time.
    senders = ThreadPoolExecutor(helpers)
    try:
        sent = [senders.submit(lambda job: pool.submit(job).result(), job) for job in jobs]
        own = {place: here(place) for place, future in enumerate(sent) if future.cancel()}
        return [own[n] if n in own else future.result() for n, future in enumerate(sent)]
    finally:
        senders.shutdown(wait=False, cancel_futures=True)


@contextmanager
def team(wanted: int) -> Iterator[Team]:
    """Like `workers`, but this process is one of them, which saves the start of another."""
    if (count := _count(wanted)) < 2:
        yield lambda jobs, here: [*map(here, range(len(jobs)))]
        return
    with _pool(count - 1) as pool:
        yield partial(_shared, pool, count - 1)
