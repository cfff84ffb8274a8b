"""A site that is open for editing."""

import functools
import hashlib
import threading

from scanpose.labelling.editing.floor_map import FloorMap, map_floor
from scanpose.labelling.editing.walking import Walker
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Labels, Site, storage
from scanpose.sites.label_files import read_labels, write_labels


class ChangedElsewhereError(ScanposeError):
    """The file is no longer the one that an edit started from."""


class LabelFile:
    """A site's `labels.json`, which other tabs, commands and text editors may change at any time."""

    def __init__(self, site: Site) -> None:
        self._path = site.path / storage.LABELS
        self._floors = [floor.id for floor in site.floors]
        self._lock = threading.RLock()
        """Reads take it too, since Windows cannot replace a file that is open."""

    def tag(self) -> str:
        with self._lock:
            return _digest(self._path.read_bytes() if self._path.exists() else b"")

    def read(self) -> tuple[str, Labels]:
        """Return the revision's tag, which changes whenever the file does, and its labels."""
        # If the file changes between the two reads, the tag is the stale one, so a save is refused.
        with self._lock:
            tag, labels = self.tag(), read_labels(self._path)
        labels.require_floors(self._floors, self._path)
        return tag, labels

    def save(self, labels: Labels, tag: str) -> str:
        """Replace the revision `tag`, and no other. Returns the new tag."""
        labels.require_floors(self._floors, self._path)
        with self._lock:
            if self.tag() != tag:
                raise ChangedElsewhereError(f"{self._path} was changed elsewhere. Load it again first.")
            write_labels(self._path, labels)
        return _digest(labels.to_json().encode())


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


class EditingSession:
    """An open site with its label file, and what is costly to load. Threads can share one."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.key = hashlib.sha256(bytes(site.path.resolve())).hexdigest()[:16]
        """tells this site from another that is later opened at the same address"""
        self.file = LabelFile(site)
        self.walker = Walker(site)
        self.entrance = self.walker.entrance()
        self._map_floor = functools.cache(functools.partial(map_floor, site))
        self._mapping = threading.Lock()

    def floor_map(self, floor: int) -> FloorMap:
        with self._mapping:
            return self._map_floor(floor)
