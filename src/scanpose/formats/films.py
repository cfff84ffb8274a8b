"""Writing a video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import cv2

from scanpose.geometry import Array
from scanpose.runtime.extras import require_video

SUFFIXES = (".mp4", ".webm", ".mkv")
_ENCODER_OPTIONS = {"deadline": "realtime", "cpu-used": "8", "row-mt": "1", "crf": "34", "b": "0"}


def write_film(path: Path, frames: Iterable[Array], fps: float) -> None:
    """Write RGB frames at the first one's size, in VP9, which is royalty-free and plays in browsers."""
    require_video("Writing a video")
    import av

    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("libvpx-vp9", Fraction(fps).limit_denominator(1001), _ENCODER_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        for number, pixels in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in pixels.shape[:2])
            resized = cv2.resize(
                pixels, (stream.cctx.width, stream.cctx.height), interpolation=cv2.INTER_AREA
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(resized.astype("u1"), "rgb24")))
        container.mux(stream.encode())
