"""Work spread over the cores. Kernels and codecs release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREAD = threading.local()


def spare_cores() -> int:
    """How many cores the caller may spread one item over: just its own, if it is one of several workers."""
    return 1 if getattr(_THREAD, "is_worker", False) else CORES


def become_worker() -> None:
    """Mark this thread as one of several that each have their own items."""
    _THREAD.is_worker = True


if hasattr(os, "register_at_fork"):  # A forked child, such as a DataLoader's, has lost the pools' threads.
    os.register_at_fork(after_in_child=become_worker)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return ThreadPoolExecutor(CORES - 1, initializer=become_worker)


def in_parallel(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Like `map`, for the parts of one short job, on the caller's core and any spare ones."""
    # Pools take no work once the main thread has ended.
    if spare_cores() == 1 or len(parts) < 2 or not threading.main_thread().is_alive():
        return [work(part) for part in parts]
    futures = [_helpers(os.getpid()).submit(work, part) for part in parts[:0:-1]][::-1]
    # The helpers start from the end, and the caller takes each part that they have not reached.
    own = [work(parts[0])]
    while futures and futures[0].cancel():
        futures.pop(0)
        own.append(work(parts[len(own)]))
    return own + [future.result() for future in futures]


def map_ordered(work: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """Like `map` on several threads, running only a little ahead so that memory stays flat."""
    workers = workers or CORES
    pending: deque[Future[R]] = deque()
    pool, owner = ThreadPoolExecutor(workers, initializer=become_worker), threading.current_thread()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # If the reader fails, the garbage collector ends this, maybe on one of the pool's own threads.
        pool.shutdown(wait=threading.current_thread() is owner, cancel_futures=True)
