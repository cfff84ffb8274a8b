"""Commands that make datasets, and move them between formats."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import CameraFile, DatasetPath, Fov, NewFolder, SitePath, UpAxis

commands = Typer()

_AGENTS = "visitor, wanderer, forklift, conveyor, meander or grid. [default: visitor]"
_EXPORTS = (
    "coco, yolo, yolo-seg, colmap, nerfstudio, 7scenes, cambridge, tum, kitti, 3dof, video, ros or onnx."
)


@commands.command()
def simulate(
    site: SitePath,
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A new folder, or a stopped run's.")],
    agent: Annotated[str | None, Option(metavar="NAME", help=_AGENTS)] = None,
    frames: Annotated[int | None, Option(help="Exactly this many images. [default: the site once]")] = None,
    stride: Annotated[int | None, Option(help="Keep every n-th frame. [default: 1]")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same bytes. [default: 0]")] = None,
    poses: Annotated[Path | None, Option(metavar="TABLE", help="Render these poses instead.")] = None,
    config: Annotated[Path | None, Option(metavar="TOML", help="Agent, cameras and conditions.")] = None,
    condition: Annotated[
        list[str] | None,
        Option(metavar="NAME[=STRENGTH]", help="Such as people or noise=2. May be repeated."),
    ] = None,
    workers: Annotated[int | None, Option(help="Threads. [default: all cores]")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Render on this Ray cluster.")] = None,
) -> None:
    """Render a labelled dataset: colour, depth, masks and poses."""
    arguments = dict(locals())
    pairs = (text.partition("=") for text in arguments.pop("condition") or [])
    conditions = {name: strength or "1" for name, _, strength in pairs}
    print(scanpose.simulate(conditions=conditions, **arguments).path)


@commands.command()
def export(
    dataset: DatasetPath,
    out: NewFolder,
    format: Annotated[str, Option(metavar="NAME", help=_EXPORTS)],
    method: Annotated[str | None, Option(metavar="NAME", help="The detector, for onnx.")] = None,
) -> None:
    """Write a dataset in another format, or a site as a ROS map or an ONNX detector."""
    print(scanpose.export(dataset, out, format=format, method=method))


@commands.command()
def convert(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The other dataset.")],
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A new or empty folder.")],
    format: Annotated[str, Option(metavar="NAME", help="7scenes, cambridge or warehouse.")],
    camera: CameraFile = None,
    fov: Fov = None,
    up: UpAxis = "z",
) -> None:
    """Turn another project's dataset into ours."""
    print(scanpose.convert(folder, dataset, format=format, camera=camera, fov=fov, up=up).path)
