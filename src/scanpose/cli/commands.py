"""Arguments and output. Each command calls the function of the same name."""

import json
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import scanpose

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)

SitePath = Annotated[Path, Argument(metavar="SITE", help="The site's folder.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(metavar="NAME", help="Where networks run: auto, cpu, cuda or mps.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(metadata.version("scanpose"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """From a 3D scan of a building to a labelled dataset and camera positioning on real photos."""


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new folder.")] = Path("scanpose-demo"),
) -> None:
    """Run the main job on a generated museum, and write a report."""
    print(scanpose.demo(folder))


@app.command()
def sample(
    kind: Annotated[str, Argument(metavar="KIND", help="museum")],
    site: SitePath,
    art: Annotated[Path | None, Option(metavar="FOLDER", help="Hang these pictures.")] = None,
    rooms: Annotated[int | None, Option(help="How many rooms.")] = None,
    seed: Seed = 0,
) -> None:
    """Generate a labelled site."""
    print(scanpose.sample(kind, site, art=art, rooms=rooms, seed=seed).path)


@app.command()
def init(
    scan: Annotated[Path, Argument(metavar="SCAN", help="An OBJ, glTF, GLB or PLY mesh.")],
    site: SitePath,
    up: Annotated[
        str | None, Option(metavar="AXIS", help="x, y, z, -x, -y or -z. [default: y for glTF, else z]")
    ] = None,
    units: Annotated[str | None, Option(metavar="UNIT", help="m, cm, mm, ft or in. [default: m]")] = None,
) -> None:
    """Import a scan, and find its floors and walkable area."""
    print(scanpose.init(scan, site, up=up, units=units).path)


@app.command()
def info(site: SitePath, as_json: AsJson = False) -> None:
    """Say what a site holds."""
    summary = scanpose.info(site).summary()
    print(
        json.dumps(summary) if as_json else "\n".join(f"{key:12}{value:,}" for key, value in summary.items())
    )


@app.command()
def simulate(
    site: SitePath,
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A new folder.")],
    agent: Annotated[str, Option(metavar="NAME", help="Who carries the camera.")] = "visitor",
    frames: Annotated[int | None, Option(help="Exactly this many frames. [default: one visit]")] = None,
    stride: Annotated[int, Option(help="Keep every n-th frame.")] = 1,
    seed: Seed = 0,
    poses: Annotated[Path | None, Option(metavar="TABLE", help="Render these poses instead.")] = None,
    workers: Annotated[int | None, Option(help="Threads. [default: all cores]")] = None,
) -> None:
    """Render a labelled dataset: colour, depth, masks and poses."""
    print(
        scanpose.simulate(
            site, dataset, agent=agent, frames=frames, stride=stride, seed=seed, poses=poses, workers=workers
        ).path
    )


@app.command()
def build(
    site: SitePath,
    preset: Annotated[str, Option(metavar="NAME", help="quick, default or thorough.")] = "default",
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Learn the map that locate needs, from renders of the scan."""
    print(scanpose.build(site, preset=preset, device=device, seed=seed))


@app.command()
def locate(
    site: SitePath,
    inputs: Annotated[list[Path], Argument(metavar="INPUT", help="Photos, videos, folders or globs.")],
    out: Annotated[Path, Option(metavar="TABLE", help="The pose table to write.")],
    camera: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV, OpenCV, ROS or COLMAP calibration.")
    ] = None,
    fov: Annotated[float | None, Option(metavar="DEG", help="The view across the photo's width.")] = None,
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
        device=device,
    )
    print(out)


@app.command()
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
