"""Self-contained pages, from templates."""

from pathlib import Path

import jinja2

from scanpose.formats.folders import require_replaceable, staged
from scanpose.reports.false_colour import data_uri

_SIGNATURE = b'<meta name="generator" content="scanpose">'


def write_page(path: Path, template: str, **values: object) -> Path:
    """Fill in a template, and write it so that a stop leaves no half of a page."""
    page = _environment().get_template(template).render(values)
    with staged(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return path


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(256)


def require_page(path: Path) -> None:
    """Refuse a path that holds anything but an earlier report."""
    require_replaceable(path, lambda head: _SIGNATURE in head, "a report")


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scanpose.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"picture": data_uri, "metres": _length, "angle": _angle, "share": _share}
    return environment


def _length(metres: float | None) -> str:
    if metres is None:
        return "n/a"
    if metres < 0.01:
        return f"{metres * 1000:.1f} mm"
    return f"{metres * 100:.1f} cm" if metres < 1 else f"{metres:,.2f} m"


def _angle(degrees: float | None) -> str:
    return "n/a" if degrees is None else f"{degrees:.2f}°"


def _share(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"
