"""Work spread over the cores. Kernels and codecs release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
