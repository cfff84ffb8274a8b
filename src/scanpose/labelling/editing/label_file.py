"""A site's `labels.json`, which other tabs, commands and text editors may change at any time."""

import hashlib
import threading
from typing import NamedTuple

from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Labels, Site, storage
from scanpose.sites.label_files import read_labels, write_labels


class Revision(NamedTuple):
    tag: str
    """changes whenever the file does"""
    labels: Labels


class ChangedElsewhereError(ScanposeError):
    """The file is no longer the one that an edit started from."""


class LabelFile:
    def __init__(self, site: Site) -> None:
        self._path = site.path / storage.LABELS
        self._floors = [floor.id for floor in site.floors]
        self._lock = threading.RLock()
        """Reads take it too, since Windows cannot replace a file that is open."""

    def tag(self) -> str:
        with self._lock:
            return _digest(self._path.read_bytes() if self._path.exists() else b"")

    def read(self) -> Revision:
        # If the file changes between the two reads, the tag is the stale one, so a save is refused.
        with self._lock:
            tag, labels = self.tag(), read_labels(self._path)
        labels.require_floors(self._floors, self._path)
        return Revision(tag, labels)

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
