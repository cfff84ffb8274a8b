"""A site that is open for editing."""

import functools
import hashlib
import threading

from scanpose.labelling.editing.floor_map import FloorMap, map_floor
from scanpose.labelling.editing.label_file import LabelFile
from scanpose.labelling.editing.walking import Ground
from scanpose.sites import Site


class EditingSession:
    """Holds what is costly to load. Threads can share one."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.key = hashlib.sha256(bytes(site.path.resolve())).hexdigest()[:16]
        """tells this site from another that is later opened at the same address"""
        self.file = LabelFile(site)
        self.ground = Ground(site)
        self.entrance = self.ground.entrance()
        self._map_floor = functools.cache(functools.partial(map_floor, site))
        self._mapping = threading.Lock()

    def floor_map(self, floor: int) -> FloorMap:
        with self._mapping:
            return self._map_floor(floor)
