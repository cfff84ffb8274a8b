"""Commands that locate photos and judge the result."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import scanpose
from scanpose.cli.arguments import AsJson, CameraFile, Device, Fov, Seed, SitePath

commands = Typer()


@commands.command()
def build(
    site: SitePath,
    preset: Annotated[str, Option(metavar="NAME", help="quick, default or thorough.")] = "default",
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Learn the map that locate needs, from renders of the scan."""
    print(scanpose.build(site, preset=preset, device=device, seed=seed))


@commands.command()
def locate(
    site: SitePath,
    inputs: Annotated[list[Path], Argument(metavar="INPUT", help="Photos, videos, folders or globs.")],
    out: Annotated[Path, Option(metavar="TABLE", help="The pose table to write.")],
    camera: CameraFile = None,
    fov: Fov = None,
    sequence: Annotated[bool, Option("--sequence", help="Track from each frame to the next.")] = False,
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
    device: Device = "auto",
) -> None:
    """Find where photos and video frames were taken."""
    prior = scanpose.Prior(floor, room, near, radius)
    scanpose.locate(
        site,
        inputs,
        out=out,
        camera=camera,
        fov=fov,
        sequence=sequence,
        fps=fps,
        odometry=odometry,
        rig=rig,
        prior=prior,
        frame=frame,
        device=device,
    )
    print(out)


@commands.command()
def evaluate(
    truth: Annotated[Path, Argument(metavar="TRUTH", help="The true poses.")],
    estimate: Annotated[Path, Argument(metavar="ESTIMATE", help="The estimated poses.")],
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="HTML", help="Also write a page with charts.")] = None,
) -> None:
    """Compare estimated poses with true ones."""
    evaluation = scanpose.evaluate(truth, estimate)
    if report:
        scanpose.write_report(report, evaluation)
    print(json.dumps(evaluation.summary()) if as_json else evaluation)
