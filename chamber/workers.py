"""Further processes, for commands with many independent jobs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import get_context
from typing import Any, NamedTuple, TypeVar

from chamber.errors import Fault

MOST = 8
T = TypeVar("T")
Mapper = Callable[..., Iterator[Any]]


def tune_for_batch() -> None:
    """Set this process up for long work with no deadlines. Call it before the large imports."""
    # By default, the libraries' objects are searched for garbage over and over, and again at exit.
    gc.set_threshold(500_000, 2)
    atexit.register(gc.freeze)
    # Once it has freed a block of this size, glibc reuses the memory of smaller ones. Until then it
    # asks the system for each large array anew: see M_MMAP_THRESHOLD in mallopt(3).
    bytes(30 * 2**20)


def _start(modules: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_for_batch()
    atexit.register(os._exit, 0)  # its parent waits for it, and it has nothing to put away
    for name in modules:
        import_module(name)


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
def _pool(count: int, modules: Sequence[str] = ()) -> Iterator[Executor]:
    pool = _Pool(count, get_context("spawn"), _start, (modules,))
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


class Team(NamedTuple):
    """So many processes: this one, and the helpers in a pool."""

    size: int = 1
    pool: Executor | None = None

    @property
    def map(self) -> Mapper:
        """The helpers do its work, while this process goes on. Alone, it waits to be asked."""
        return self.pool.map if self.pool else map

    def share(
        self, jobs: Sequence[Callable[[], T]], here: Callable[[int], T] | None = None
    ) -> list[T]:
        """Return each job's result. This process does a job by calling `here` with its place."""
        here = here or (lambda place: jobs[place]())
        if not (pool := self.pool):
            return [*map(here, range(len(jobs)))]
        # A pool of processes takes jobs before it has time for them. A thread takes one at a time.
        senders = ThreadPoolExecutor(self.size - 1)
        try:
            sent = [senders.submit(lambda job: pool.submit(job).result(), job) for job in jobs]
            own = {place: here(place) for place, future in enumerate(sent) if future.cancel()}
            return [own[n] if n in own else future.result() for n, future in enumerate(sent)]
        finally:
            senders.shutdown(wait=False, cancel_futures=True)


ALONE = Team()


@contextmanager
def team(wanted: int, modules: Sequence[str] = ()) -> Iterator[Team]:
    """Like `workers`, but this process is one of them. The others start at once, and import these
    modules, so they can do that while this one imports its own."""
    if (count := _count(wanted)) < 2:
        yield ALONE
        return
    with _pool(count - 1, modules) as pool:
        for _ in range(count - 1):
            pool.submit(int)  # a pool starts a process only for a job
        yield Team(count, pool)
