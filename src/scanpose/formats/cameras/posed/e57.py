"""The pinhole pictures inside an E57 file."""

import re
from pathlib import Path
from typing import Any

from scanpose.formats.cameras.calibration import Calibration, Cameras
from scanpose.formats.cameras.posed.photo import OPENGL_AXES, PosedPhoto
from scanpose.formats.e57 import child, children, number, open_e57, pose_of
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log, track

_PINHOLE = "pinholeRepresentation"
_BLOBS = {"jpegImage": ".jpg", "pngImage": ".png"}


def unpack_e57_photos(path: Path, folder: Path) -> list[PosedPhoto]:
    """Write the pictures into a folder, as they are stored."""
    photos = []
    with open_e57(path) as file:
        images = children(file.root(), "images2D")
        for place, image in enumerate(track(images, "Unpacking photos")):
            if image.isDefined(_PINHOLE) and image.isDefined("pose"):
                photos.append(_unpack(path, image, folder, place))
    if not photos:
        has = f"{len(images)} pictures, but only panoramas or ones with no pose" if images else "no pictures"
        raise ScanposeError(f"{path} has {has}. Export it with pinhole or cube map images.")
    if len(photos) < len(images):
        log.warning(f"{path}: left out {len(images) - len(photos)} panoramas or pictures with no pose.")
    return photos


def _unpack(path: Path, image: Any, folder: Path, place: int) -> PosedPhoto:
    pinhole = child(image, _PINHOLE, "Structure")
    kind = next(filter(pinhole.isDefined, _BLOBS), "jpegImage")
    # Titles repeat from one station to the next, and may hold anything.
    title = child(image, "name", "String").value() if image.isDefined("name") else ""
    name = "-".join([f"{place:04}", *re.findall(r"\w+", title[:50])]) + _BLOBS[kind]
    blob = child(pinhole, kind, "Blob")
    if blob.byteCount() > path.stat().st_size:
        raise ValueError("a picture is larger than the file")
    (folder / name).write_bytes(blob.read_buffer())
    pixel = [number(pinhole, side) for side in ("pixelWidth", "pixelHeight")]
    if min(pixel) <= 0:
        raise ValueError("a picture's pixels have no size")
    focal = [number(pinhole, "focalLength") / side for side in pixel]
    # E57 counts pixels from the picture's corner, and its cameras look along -z with y up.
    centre = [number(pinhole, f"principalPoint{axis}") - 0.5 for axis in "XY"]
    size = [number(pinhole, side) for side in ("imageWidth", "imageHeight")]
    cameras = Cameras(path, {}, Calibration.checked(focal + centre, size, "pinhole", ()))
    return PosedPhoto(name, folder / name, pose_of(image) @ OPENGL_AXES, cameras, ignores_exif=True)
