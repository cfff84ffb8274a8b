"""Commands that judge a method."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import scanpose
from scanpose.cli.arguments import AsJson, DatasetPath, Device, Fov, NewFolder, Seed, SitePath, UpAxis

commands = Typer()

FAILED, WAITING = 3, 4
_STRATEGIES = "random, blocks, close, centred, crossing, gaps or walks."
_METHODS = "default, retrieval, triplet, posenet, FILE.py:CLASS or files:NAME. May be repeated."
_SECTIONS = "survey, generalization, scaling, transition, volatility, ambiguity, motion, mounts, real, field."


@commands.command()
def evaluate(
    truth: Annotated[Path, Argument(metavar="TRUTH", help="True poses, a dataset, or COCO annotations.")],
    estimate: Annotated[Path, Argument(metavar="ESTIMATE", help="Estimated poses, or detections in JSON.")],
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="HTML", help="Also write a page with charts.")] = None,
    site: Annotated[Path | None, Option("--site", metavar="SITE", help="Draw on this site's plans.")] = None,
    train: Annotated[
        Path | None, Option(metavar="TABLE", help="Training poses, for retrieval's bound.")
    ] = None,
    tolerance: Annotated[float, Option(metavar="S", help="For matching by time.")] = 0.01,
    up: UpAxis = "z",
) -> None:
    """Compare estimated poses or detections with the truth."""
    result = scanpose.evaluate(
        truth, estimate, report=report, site=site, train=train, time_tolerance=tolerance, up=up
    )
    print(json.dumps(result.summary()) if as_json else result)


@commands.command()
def split(
    dataset: DatasetPath,
    out: NewFolder,
    strategy: Annotated[str, Option(metavar="NAME", help=_STRATEGIES)],
    share: Annotated[float, Option(help="Of the frames, to test on.")] = 0.2,
    size: Annotated[
        float | None, Option(metavar="M", help="Of a block, gap or band, or between lines.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Split a dataset into train and test, and say how near they lie."""
    print(scanpose.split(dataset, out, strategy=strategy, share=share, size=size, seed=seed))


@commands.command()
def assess(
    site: SitePath,
    out: Annotated[Path, Argument(metavar="OUT", help="A new folder, or an earlier run's.")],
    method: Annotated[list[str] | None, Option(metavar="NAME", help=_METHODS)] = None,
    ce95: Annotated[float | None, Option(metavar="M", help="The required CE95. [default: 0.3]")] = None,
    available: Annotated[float | None, Option(metavar="SHARE", help="Required. [default: 0.99]")] = None,
    config: Annotated[Path | None, Option(metavar="TOML", help="The agent and cameras to be used.")] = None,
    mount: Annotated[
        list[Path] | None, Option(metavar="TOML", help="Cameras to compare. May be repeated.")
    ] = None,
    photos: Annotated[Path | None, Option(metavar="SOURCE", help="Real photos with poses.")] = None,
    video: Annotated[Path | None, Option(metavar="FILE", help="Filmed on site, for a field check.")] = None,
    fov: Fov = None,
    only: Annotated[list[str] | None, Option(metavar="NAME", help=_SECTIONS)] = None,
    preset: Annotated[str, Option(metavar="NAME", help="quick, default or thorough.")] = "default",
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Report where a method can be trusted. Exits with 3 if a room fails a requirement that you gave."""
    arguments = {name: value for name, value in locals().items() if value is not None}
    required = ce95 is not None or available is not None
    if required and only and "survey" not in only and not video:
        raise scanpose.ScanposeError("--ce95 and --available judge the survey. Add --only survey.")
    methods, mounts = arguments.pop("method", ["default"]), arguments.pop("mount", [])
    result = scanpose.assess(methods=methods, mounts=mounts, **arguments)
    print(result)
    if not result.report:
        raise Exit(WAITING)
    if required and not result.passed:
        raise Exit(FAILED)


@commands.command()
def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="museum or warehouse.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A new folder, or a stopped run's.")],
    preset: Annotated[str, Option(metavar="NAME", help="cpu, paper, or smoke for a trial run.")] = "cpu",
    device: Device = "auto",
) -> None:
    """Rerun a paper's experiments on the sample buildings, beside our default."""
    print(scanpose.reproduce(paper, out, preset=preset, device=device))
