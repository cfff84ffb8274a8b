"""A live camera."""

import os
import re
import threading
import time
from collections.abc import Iterator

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
    """Always the newest frame: those that came in the meantime are dropped. Times count from the first."""
    match = _LIVE.fullmatch(source)
    assert match is not None
    # Their messages would repeat the address, with its password.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
    capture = (
        cv2.VideoCapture(int(match[1])) if match[1] else cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
    )
    if not capture.isOpened():
        shown = re.sub(r"//.*@", "//", source).partition("?")[0]
        raise ScanposeError(
            f"The camera {shown} cannot be opened. Check its address, and that nothing else uses it."
        )
    newest: list[tuple[int, float, Array]] = []
    changed, ended = threading.Condition(), threading.Event()

    def watch() -> None:
        number = 0
        while not ended.is_set() and (read := capture.read())[0]:
            with changed:
                newest[:], number = [(number, time.monotonic(), read[1])], number + 1
                changed.notify()
        capture.release()
        with changed:
            ended.set()
            changed.notify()

    watcher, start = threading.Thread(target=watch, daemon=True), None
    watcher.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: newest or ended.is_set())
                if not newest:
                    return
                number, moment, pixels = newest.pop()
            start, size = start or moment, (pixels.shape[1], pixels.shape[0])
            small = cv2.resize(pixels, reduced(size, longest_side), interpolation=cv2.INTER_AREA)
            yield Photo(
                f"live{FRAME_MARK}{number:06d}", moment - start, cv2.cvtColor(small, cv2.COLOR_BGR2RGB), size
            )
    finally:
        ended.set()
        watcher.join(1)
