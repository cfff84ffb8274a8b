"""The folder of a reproduction: its sites, its finished stages and its report."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from scanpose.formats.folders import require_empty, staged
from scanpose.formats.models import model_path
from scanpose.formats.poses import PoseTable, read_poses, write_poses
from scanpose.geometry import Array
from scanpose.methods import Method, open_method
from scanpose.reports.page import write_page
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.samples import sample
from scanpose.sites import Site
from scanpose.workflows.build import build

T = TypeVar("T")
_SCALES = {
    "smoke": "This was the smoke preset, which only shows that every step runs.",
    "cpu": "This was the CPU preset: fewer frames, smaller images and mostly frozen networks.",
    "paper": "This was the paper's preset.",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def findings(claims: dict[str, bool]) -> Table:
    return Table(
        "The paper's findings",
        ["Finding", "Here"],
        [[claim, "held" if held else "did not hold"] for claim, held in claims.items()],
    )


def figure(value: float | None, digits: int = 3, missing: str = "n/a") -> str:
    return missing if value is None else f"{value:.{digits}f}"


class Study:
    def __init__(self, folder: Path, paper: str, preset: str, device: str) -> None:
        self.folder, self.preset, self.device = folder, preset, device
        self._stages = folder / "stages" / f"{paper}-{preset}"
        if (folder / "stages").is_dir() and not self._stages.is_dir():
            raise ScanposeError(
                f"{folder} holds another paper's or preset's run. Give a new or empty folder."
            )
        if not self._stages.is_dir():
            require_empty(folder)
        self._stages.mkdir(parents=True, exist_ok=True)

    def site(self, kind: str) -> Site:
        path = self.folder / kind
        return (
            Site.open(path)
            if (path / "site.json").exists()
            else sample(kind, path, rooms=2 if self.preset == "smoke" else None)
        )

    def built(self, site: Site, method: str = "default", **options: Any) -> Site:
        """The site, once it has this method's model. The `options` are those of `build`."""
        if not model_path(site.path, method).is_file():
            log.info("Building %s for %s", method, site.path.name)
            if self.preset == "smoke" and "dataset" not in options:
                options["preset"] = "smoke"
            build(site, method=method, device=self.device, **options)
        return site

    def method(self, site: Site, name: str = "default", **options: Any) -> Method:
        """A method that is ready to locate."""
        return open_method(name, self.built(site, name, **options), self.device, "locate")

    def file(self, name: str) -> Path:
        return self._stages / name

    def poses(self, name: str, work: Callable[[], PoseTable]) -> PoseTable:
        """Worked out once, and read from the folder after that."""
        if not (path := self.file(f"{name}.csv")).is_file():
            log.info("Stage %s", name)
            write_poses(path, work())
        return read_poses(path)

    def figures(self, name: str, work: Callable[[], T]) -> T:
        if not (path := self.file(f"{name}.json")).is_file():
            log.info("Stage %s", name)
            with staged(path) as draft:
                draft.write_text(json.dumps(work()), encoding="utf-8")
        stored: T = json.loads(path.read_bytes())
        return stored

    def report(
        self,
        title: str,
        tables: list[Table],
        chart: str,
        pictures: dict[str, Array],
        figures: dict[str, Any],
    ) -> Path:
        with staged(self.folder / "report.json") as draft:
            draft.write_text(
                json.dumps({"tables": list(map(asdict, tables)), **figures}, indent=1), encoding="utf-8"
            )
        parts = {"tables": tables, "figure": chart, "pictures": pictures, "scale": _SCALES[self.preset]}
        return write_page(self.folder / "report.html", "reproduction.html", title=title, subtitle="", **parts)
