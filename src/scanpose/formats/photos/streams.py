"""A live camera."""

import itertools
import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import cv2

from scanpose.formats.names import FRAME_MARK
from scanpose.formats.photos.photo import Photo, reduced
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError

_LIVE = re.compile(r"(?:usb:|/dev/video)(\d+)|(?:rtsps?|https?)://.+", re.IGNORECASE)
_TIMEOUT_MS = 10_000


def is_live(source: object) -> bool:
    return isinstance(source, str) and _LIVE.fullmatch(source) is not None


def read_live(source: str, longest_side: int) -> Iterator[Photo]:
    """Yield the camera's newest frame each time, dropping those between. Times count from the first."""
    match = _LIVE.fullmatch(source)
    assert match is not None
    # Their messages would repeat the address, with its password.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
    if match[1]:
        capture = cv2.VideoCapture(int(match[1]))
    else:
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
    if not capture.isOpened():
        shown = re.sub(r"//.*@", "//", source).partition("?")[0]
        raise ScanposeError(
            f"The camera {shown} cannot be opened. Check its address, and that nothing else uses it."
        )
    newest: queue.SimpleQueue[tuple[int, float, Array] | None] = queue.SimpleQueue()
    ended = threading.Event()

    def watch() -> None:
        for number in itertools.count():
            if ended.is_set() or not (read := capture.read())[0]:
                break
            with suppress(queue.Empty):
                newest.get_nowait()
            newest.put((number, time.monotonic(), read[1]))
        capture.release()
        newest.put(None)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = None
    try:
        for number, arrival, pixels in iter(newest.get, None):
            start = start or arrival
            size = pixels.shape[1], pixels.shape[0]
            small = cv2.resize(pixels, reduced(size, longest_side), interpolation=cv2.INTER_AREA)
            rgb = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
            yield Photo(f"live{FRAME_MARK}{number:06d}", arrival - start, rgb, size)
    finally:
        ended.set()
        watcher.join(1)
