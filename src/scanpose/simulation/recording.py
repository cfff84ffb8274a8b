"""Rendering and labelling frames into a dataset folder."""

from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from scanpose.formats.datasets import Dataset, Manifest, Record, write_frame, write_index
from scanpose.formats.folders import PathLike, require_empty, staged
from scanpose.formats.poses import PoseTable, read_poses
from scanpose.geometry import Camera
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.runtime.progress import track
from scanpose.runtime.threads import map_ordered
from scanpose.simulation import shots
from scanpose.simulation.agents import AGENTS, Agent
from scanpose.sites import Place, Site, open_site

MOST_FRAMES, LONGEST_STRIDE, MOST_WORKERS = 1_000_000, 10_000, 1_024


def simulate(
    site: Site | PathLike,
    dataset: PathLike,
    *,
    agent: str | Agent = "visitor",
    frames: int | None = None,
    stride: int = 1,
    seed: int = 0,
    poses: PoseTable | PathLike | None = None,
    camera: Camera | None = None,
    workers: int | None = None,
) -> Dataset:
    """Render an agent's visit, or the given `poses`, into a new dataset folder.

    `stride` keeps every n-th frame. `frames` is the exact number kept: the walk is cut short, or further
    walks are added. The same seed gives the same bytes with any number of `workers`.
    """
    _require_range("frames", frames, 1, MOST_FRAMES)
    _require_range("stride", stride, 1, LONGEST_STRIDE)
    _require_range("seed", seed, 0, 2**64 - 1)
    _require_range("workers", workers, 1, MOST_WORKERS)
    carrier = choose("agent", agent, AGENTS)() if isinstance(agent, str) else agent
    site, folder = open_site(site), Path(dataset)
    require_empty(folder)
    settings: dict[str, Any] = {"frames": frames, "stride": stride}
    columns = [field.name for field in fields(Place)]
    if poses is None:
        records = shots.from_agent(site, carrier, seed, frames, stride)
        settings |= {"agent": type(carrier).__name__.lower(), "fps": carrier.fps}
        settings |= asdict(carrier) if is_dataclass(carrier) and not isinstance(carrier, type) else {}
        columns.append("walk")
    else:
        table, source = (
            (poses, "The pose table") if isinstance(poses, PoseTable) else (read_poses(poses), str(poses))
        )
        names = shots.rows_to_render(table, source, frames, stride)
        records, frames = shots.from_table(table, names), len(names)
        settings["agent"] = None
        columns += ["walk"] if "walk" in table.columns else []
    manifest = Manifest(
        seed=seed,
        settings=settings,
        scan_digest=site.scan_digest,
        cameras=[camera or Camera.from_fov()],
        exhibits=[exhibit.model_dump(mode="json") for exhibit in site.exhibits],
    )
    try:
        with staged(folder) as draft:
            draft.mkdir()
            _record(site, draft, manifest, columns, records, frames, workers)
    except OSError as error:
        raise ScanposeError(f"{folder} cannot be written: {error.strerror}. Give another folder.") from error
    return Dataset.open(folder)


def _require_range(name: str, value: int | None, low: int, high: int) -> None:
    if value is not None and not low <= value <= high:
        raise ScanposeError(f"--{name} cannot be {value}. Give a whole number from {low} to {high:,}.")


def _record(
    site: Site,
    folder: Path,
    manifest: Manifest,
    columns: list[str],
    records: Iterable[Record],
    total: int | None,
    workers: int | None,
) -> None:
    renderer, camera = site.renderer, manifest.cameras[0]

    def label(record: Record) -> Record:
        place = site.describe(record.site_from_camera, camera)
        distance = place.exhibit_distance and round(place.exhibit_distance, 4)
        return replace(record, columns={**vars(place), "exhibit_distance": distance, **record.columns})

    def shoot(record: Record) -> Record:
        frame = renderer.render(record.site_from_camera, camera, workers=1)
        write_frame(folder, record.name, frame.colour, frame.depth, frame.mask, len(site.exhibits))
        return record

    finished = map_ordered(shoot, map(label, records), workers)
    write_index(folder, manifest, columns, track(finished, "Rendering", total))
