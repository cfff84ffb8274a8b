"""Write a generated building as a site."""

from pathlib import Path

from scanpose.formats.folders import PathLike, require_empty
from scanpose.runtime.errors import ScanposeError, choose
from scanpose.samples.museum import build_museum
from scanpose.sites import Site, create_site

_BUILDERS = {"museum": build_museum}


def sample(
    kind: str, site: PathLike, *, art: PathLike | None = None, rooms: int | None = None, seed: int = 0
) -> Site:
    """Generate a labelled site in a new folder. The same arguments give the same bytes.

    `art` is a folder of pictures, all of which are hung. The building gets more `rooms` if they need it.
    """
    build = choose("sample", kind, _BUILDERS)
    if seed < 0:
        raise ScanposeError(f"The seed {seed} is negative. Give 0 or more.")
    require_empty(Path(site))
    mesh, labels = build(art=art, rooms=rooms, seed=seed)
    return create_site(site, mesh, labels)
