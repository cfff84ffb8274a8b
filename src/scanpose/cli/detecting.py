"""Commands that recognise exhibits."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import scanpose
from scanpose.cli.arguments import CameraFile, Device, Fov, Inputs, InSequence, SitePath

commands = Typer()

_METHODS = "default, fasterrcnn, maskrcnn, retinanet, retrieval or triplet."


@commands.command()
def detect(
    site: SitePath,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="JSON", help="The COCO results to write.")],
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "default",
    camera: CameraFile = None,
    fov: Fov = None,
    sequence: InSequence = False,
    draw: Annotated[
        Path | None, Option(metavar="PATH", help="Show them in a new folder, or in an .mp4.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Find the exhibits in photos and videos, and list those that seem to have moved or gone."""
    found = scanpose.detect(**locals())
    print(out, *found.changes, sep="\n")


@commands.command()
def annotate(
    site: SitePath,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="DATASET", help="A new or empty folder.")],
    camera: CameraFile = None,
    fov: Fov = None,
    sequence: InSequence = False,
    poses: Annotated[Path | None, Option(metavar="TABLE", help="Their poses, if known.")] = None,
    device: Device = "auto",
) -> None:
    """Label real photos by projection, as a dataset to train on or export."""
    print(scanpose.annotate(**locals()).path)
