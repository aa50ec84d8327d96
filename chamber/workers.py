"""Further processes, for commands with many independent jobs."""

import atexit
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from multiprocessing import get_context, parent_process
from multiprocessing.connection import wait
from threading import Event, Thread
from typing import Any, NamedTuple, TypeVar

from chamber.errors import Fault
from chamber.tuning import tune_for_batch

MOST = 8
T = TypeVar("T")
Mapper = Callable[..., Iterator[Any]]


def _end_with_the_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_the_parent, daemon=True).start()
    tune_for_batch()
    atexit.register(os._exit, 0)  # its parent waits for it, and it has nothing to put away


def _import(modules: Iterable[str]) -> None:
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

    def map(self, fn: Callable[..., T], *arguments: Iterable[Any], **_: Any) -> Iterator[T]:
        """This one cancels nothing. In Python 3.11, a cancelled job makes `kill` print an error."""
        jobs = deque(self.submit(fn, *each) for each in zip(*arguments, strict=False))
        return (jobs.popleft().result() for _ in range(len(jobs)))

    def kill(self) -> None:
        """End the processes now. The pool would wait for ever for the rest of a result that was
        half sent, unless its own end of that pipe is closed too. It has no public way to do so."""
        for process in [*self._processes.values()]:
            process.kill()
        self._result_queue._writer.close()  # type: ignore[attr-defined]

    def watch(self, over: Event) -> None:
        """If one process is killed, end them all."""
        while not over.wait(0.5):
            if wait([process.sentinel for process in [*self._processes.values()]], 0):
                self.kill()


@contextmanager
def _pool(count: int) -> Iterator[Executor]:
    pool, over = _Pool(count, get_context("spawn"), _start), Event()
    (watcher := Thread(target=pool.watch, args=[over], daemon=True)).start()
    try:
        yield pool
    except BaseException as error:
        pool.kill()
        if isinstance(error, BrokenExecutor):
            raise Fault("a helping process was killed, perhaps for lack of memory") from None
        raise
    finally:
        over.set()
        watcher.join()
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

    def prepare(self, *modules: str) -> None:
        """Have the helpers start, and import these, while this process goes on."""
        if self.pool:
            for _ in range(self.size - 1):
                self.pool.submit(_import, modules)

    def ahead(self, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """A `map` whose work the helpers do, while this process goes on."""
        return self.pool.map(function, *arguments) if self.pool else map(function, *arguments)

    def together(self, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """A `map` in whose work this process takes its share."""
        if not self.pool:
            return map(function, *arguments)
        jobs = [partial(function, *each) for each in zip(*arguments, strict=False)]
        return iter(self.share(jobs, lambda place: jobs[place]()))

    def share(self, jobs: Sequence[Callable[[], T]], here: Callable[[int], T]) -> list[T]:
        """Return each job's result. This process does a job by calling `here` with its place."""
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
def team(wanted: int) -> Iterator[Team]:
    """Like `workers`, but this process is one of them, which saves the start of another."""
    if (count := _count(wanted)) < 2:
        yield ALONE
        return
    with _pool(count - 1) as pool:
        yield Team(count, pool)
