"""Commands that build models and locate photos."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import scanpose
from scanpose.cli.arguments import CameraFile, Device, Fov, Inputs, InSequence, Locator, Seed, SitePath

commands = Typer()

_BUILT = "default; retrieval, triplet or posenet; fasterrcnn, maskrcnn or retinanet; FILE.py:CLASS."


@commands.command()
def build(
    site: SitePath,
    method: Annotated[str, Option(metavar="NAME", help=_BUILT)] = "default",
    preset: Annotated[
        str, Option(metavar="NAME", help="quick or default; thorough, or a method's paper.")
    ] = "default",
    dataset: Annotated[
        list[Path] | None, Option("--dataset", metavar="DATASET", help="For the other methods to learn from.")
    ] = None,
    photos: Annotated[
        list[Path] | None, Option(metavar="INPUT", help="Unlabelled photos for a detector.")
    ] = None,
    backbone: Annotated[str | None, Option(metavar="NAME", help="A timm model. [default: ResNet-18]")] = None,
    weights: Annotated[
        Path | None, Option(metavar="PATH", help="Another site for triplet, or GoogLeNet's file for PoseNet.")
    ] = None,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Learn what locate and detect need, from renders of the scan."""
    print(scanpose.build(**locals()))


@commands.command()
def locate(
    site: SitePath,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="TABLE", help="The pose table to write.")],
    camera: CameraFile = None,
    fov: Fov = None,
    sequence: InSequence = False,
    fps: Annotated[
        float | None, Option(metavar="N", help="Stills a second, for --sequence. [default: 5]")
    ] = None,
    odometry: Annotated[Path | None, Option(metavar="TABLE", help="Wheel odometry, for --sequence.")] = None,
    rig: Annotated[
        Path | None, Option(metavar="TABLE", help="Camera mounts. Poses are the vehicle's.")
    ] = None,
    floor: Annotated[int | None, Option(metavar="ID", help="The floor, if known.")] = None,
    room: Annotated[str | None, Option(metavar="ID", help="The room, if known.")] = None,
    near: Annotated[tuple[float, float] | None, Option(metavar="X Y", help="The rough position.")] = None,
    radius: Annotated[float | None, Option(metavar="M", help="Metres around --near. [default: 3]")] = None,
    frame: Annotated[
        str, Option(metavar="NAME", help="site, or scan for poses in the scan file's axes and units.")
    ] = "site",
    method: Locator = "default",
    smooth: Annotated[
        str | None, Option(metavar="NAME", help="mean, median or trimmed, for another method in sequence.")
    ] = None,
    window: Annotated[int | None, Option(metavar="K", help="Frames to smooth over. [default: 5]")] = None,
    latency: Annotated[bool, Option("--latency", help="Add each photo's milliseconds.")] = False,
    device: Device = "auto",
) -> None:
    """Find where photos and video frames were taken."""
    arguments = dict(locals())
    prior = scanpose.Prior(*map(arguments.pop, ("floor", "room", "near", "radius")))
    scanpose.locate(prior=prior, **arguments)
    print(out)
