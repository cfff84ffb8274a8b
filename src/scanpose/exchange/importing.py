"""Turning another project's dataset into ours."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from scanpose.exchange import layouts
from scanpose.exchange.reconstructions import NO_DEPTH
from scanpose.formats import datasets
from scanpose.formats.cameras import read_cameras
from scanpose.formats.datasets import Dataset, Manifest, Record
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.png import encode_png
from scanpose.geometry import Camera, Pose
from scanpose.geometry.axes import upright
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import log, track
from scanpose.runtime.threads import map_ordered

_LAYOUTS = {
    "7scenes": (layouts.seven_scenes, "seq-01/frame-000000.pose.txt"),
    "cambridge": (layouts.cambridge, "dataset_train.txt"),
    "posenet": (layouts.cambridge, "dataset_train.txt"),
    "warehouse": (layouts.warehouse, "lists of 'path x y z w p q r'"),
}
_QUALITY = 95


def convert(
    folder: PathLike,
    dataset: PathLike,
    *,
    format: str,
    camera: PathLike | None = None,
    fov: float | None = None,
    up: str = "z",
) -> Dataset:
    """Convert another project's dataset into a scanpose dataset.

    Args:
        folder: The source.
        dataset: A new or empty folder to write.
        format: `7scenes`, `cambridge` (or `posenet`) or `warehouse`.
        camera: A calibration file, in place of the source's own focal length.
        fov: The horizontal field of view in degrees, in place of `camera`.
        up: The axis of the source's poses that points up, such as `-y`.

    Returns:
        The finished dataset, which has no masks.
    """
    folder, target = Path(folder), Path(dataset)
    read, example = choose("format", format.lower().replace("7-", "7"), _LAYOUTS)
    site_from_world = upright(up)
    require_empty(target)
    frames, focal = read(folder)
    if not frames:
        raise ScanposeError(f"{folder} holds no {format} frames. Give the folder that holds {example}.")
    camera_of = _calibration(folder, camera, fov, focal)
    names = [datasets.frame_name(frame.image, folder).removesuffix(".color") for frame in frames]
    if len(set(map(str.casefold, names))) < len(names):
        raise ScanposeError(f"{folder} lists an image twice. Keep one row for each.")
    has_depth = all(frame.depth and frame.depth.is_file() for frame in frames)
    with staged(target) as draft:

        def store(row: int) -> Camera:
            files, size = _contents(folder / frames[row].image, frames[row].depth if has_depth else None)
            datasets.store_frame(draft, names[row], files)
            return camera_of(frames[row].image, size) if camera_of else Camera.from_fov(*size)

        cameras = list(track(map_ordered(store, range(len(frames))), "Converting", len(frames)))
        walks = {walk: number for number, walk in enumerate(dict.fromkeys(frame.walk for frame in frames))}
        cells = ({"walk": walks[one.walk], "camera": one.camera, "split": one.split} for one in frames)
        records = [
            Record(name, one.time, site_from_world @ one.site_from_camera, columns)
            for name, one, columns in zip(names, frames, cells, strict=True)
        ]
        manifest = Manifest(
            seed=0,
            settings={"converted_from": format},
            scan_digest="",
            cameras=[],
            calibrated=camera_of is not None,
            layers=["depth"] if has_depth else [],
            exhibits=[],
        )
        columns = ["walk", "split"] if any(frame.split for frame in frames) else ["walk"]
        datasets.write_index(draft, manifest, columns, records, cameras)
    _check_upright(frames, site_from_world, folder)
    return Dataset.open(target)


def _calibration(
    folder: Path, camera: PathLike | None, fov: float | None, focal: float | None
) -> Callable[[str, tuple[int, int]], Camera] | None:
    if camera is not None and fov is not None:
        raise ScanposeError("`camera` and `fov` both set the focal length. Give one of them.")
    if fov is not None:
        return lambda _, size: Camera.from_fov(*size, fov)
    if camera is not None or (folder / "cameras.csv").is_file():
        return read_cameras(camera or folder / "cameras.csv").for_photo
    if focal is not None:
        return lambda _, size: Camera.from_focal(*size, focal)
    log.warning("%s states no focal length. For exports that need one, give `camera` or `fov`.", folder)
    return None


def _contents(image: Path, depth: Path | None) -> tuple[list[bytes], tuple[int, int]]:
    """A frame's encoded image and depth, and its size. A JPEG keeps its bytes."""
    try:
        with Image.open(image) as picture:
            kept = (picture.format, picture.mode) == ("JPEG", "RGB")
            size = picture.size
            pixels = None if kept else np.asarray(picture.convert("RGB"))
        files = [image.read_bytes() if pixels is None else datasets.encode_colour(pixels, _QUALITY)]
        if depth:
            with Image.open(depth) as picture:
                millimetres = np.asarray(picture).astype(np.uint16)
            files.append(encode_png(millimetres * (millimetres != NO_DEPTH)))
    except (OSError, ValueError, SyntaxError, MemoryError, Image.DecompressionBombError) as error:
        raise ScanposeError(f"{image}, or its depth, is missing or damaged. Download it again.") from error
    return files, size


def _check_upright(frames: list[layouts.Frame], site_from_world: Pose, folder: Path) -> None:
    up = -np.mean([frame.site_from_camera.rotation[:, 1] for frame in frames], axis=0)
    axis = int(np.abs(up).argmax())
    if site_from_world.rotation[2, axis] * up[axis] < abs(up[axis]) / 2:
        name = ("-" if up[axis] < 0 else "") + "xyz"[axis]
        log.warning(
            f"The cameras of {folder} mostly have {name} up. Errors in the floor plane need that axis: "
            f"convert it again with `up={name}`."
        )
