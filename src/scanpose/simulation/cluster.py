"""Rendering on a Ray cluster. Frames come back as bytes, so the machines need share no disk."""

import itertools
import logging
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.extras import require_extra
from scanpose.runtime.progress import log
from scanpose.runtime.threads import become_worker
from scanpose.simulation.frame_renderer import EncodedFrame, FrameRenderer, FrameSpec

_FRAMES_A_TASK, _TASKS_A_CORE, _RETRIES = 32, 2, 20
_OPEN: dict[str, FrameRenderer] = {}
"""In a worker, the frame renderer of the run that it last served."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the Ray cluster at an address for a while, unless this process is in one already."""
    require_extra("ray", "ray", "`ray`")
    import ray

    if ray.is_initialized():
        yield
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ScanposeError(
            f"No Ray cluster answers at '{address}' ({error}). Start one with 'ray start --head'."
        ) from error
    try:
        log.info("Rendering on %d cores of the cluster", ray.cluster_resources().get("CPU", 0))
        yield
    finally:
        ray.shutdown()


def encode_remotely(frame_renderer: FrameRenderer, specs: Iterable[FrameSpec]) -> Iterator[EncodedFrame]:
    """Yield the frames in order. Ray runs a task again elsewhere if its worker or its machine dies."""
    import ray

    task: Any = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_encode)
    # Inside a list, a reference is fetched only by the workers that ask for it.
    job = uuid.uuid4().hex, metadata.version("scanpose"), [ray.put(frame_renderer)]
    specs, pending = iter(specs), deque[Any]()
    try:
        while (batch := list(itertools.islice(specs, _FRAMES_A_TASK))) or pending:
            if batch:
                pending.append(task.remote(*job, batch))
            if not batch or len(pending) > _TASKS_A_CORE * ray.cluster_resources().get("CPU", 1):
                yield from ray.get(pending.popleft())
    except ray.exceptions.RayError as error:
        raise ScanposeError(
            f"The cluster failed: {str(error).strip().splitlines()[-1]} Check that each machine has this "
            "version of scanpose. The same command then goes on from here."
        ) from error


def _encode(run: str, version: str, shared: list[Any], specs: list[FrameSpec]) -> list[EncodedFrame]:
    import ray

    become_worker()
    if run not in _OPEN:
        if metadata.version("scanpose") != version:
            raise RuntimeError(f"A worker has scanpose {metadata.version('scanpose')}, not {version}.")
        _OPEN.clear()
        _OPEN[run] = ray.get(shared[0])
    return [_OPEN[run].encode(spec) for spec in specs]
