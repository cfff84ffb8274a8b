"""A site's map, and the one safetensors file that holds it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from scanpose.features.extractor import FeatureExtractor
from scanpose.features.networks import OnnxNetwork
from scanpose.formats.models import model_path, read_model, write_model
from scanpose.geometry import Array
from scanpose.localization.corners import Corners
from scanpose.localization.landmarks import Landmarks
from scanpose.runtime.errors import ScanposeError
from scanpose.sites import Site
from scanpose.sites.walkable import LOWEST_STOREY

_OLDEST_VERSION = 3
_WEIGHTS = "head."


@dataclass(frozen=True, eq=False)
class Map:
    """It holds the backbone too, so a built site works offline. Nothing in it depends on labels."""

    extractor: FeatureExtractor
    head: OnnxNetwork
    head_weights: dict[str, Array]
    """as PyTorch names them, for relearning to start from"""
    landmarks: Landmarks
    corners: Corners
    eyes: Array
    """(N, 3) where a hand-held camera can be"""
    scan_digest: str
    recipe: str = ""
    """what else it was learnt from, as text that is equal for equal builds"""
    relearnt: float = 0.0
    """the shares of the site that were relearnt since a full build, added up"""

    @property
    def is_one_storey(self) -> bool:
        return bool(np.ptp(self.eyes[:, 2]) < LOWEST_STOREY)

    def describe(self, image: Array) -> Array:
        """(H, W, 3) uint8 RGB to (cells, 128) unit descriptors, in the order of `cell_centres`."""
        return self.head.run(self.extractor.cell_features(image[None])[0], "descriptors")[0]

    def descriptors_near(self, points: Array) -> Array:
        """The (N, 128) descriptors of the landmarks that are nearest to (N, 3) points."""
        rows, tree = self._places
        return self.landmarks.descriptors_of(rows[tree.query(points)[1]])

    @cached_property
    def _places(self) -> tuple[Array, KDTree]:
        rows = self.landmarks.rows
        return rows, KDTree(self.landmarks.positions[rows], balanced_tree=False)

    def write(self, site: Site) -> None:
        """Store it in the site, in the place of an earlier one."""
        graphs = {"backbone": self.extractor.network.graph, "head": self.head.graph}
        arrays = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
        arrays |= self.landmarks._asdict() | self.corners._asdict() | {"eyes": self.eyes}
        arrays |= {_WEIGHTS + name: values for name, values in self.head_weights.items()}
        header = {"scan_digest": self.scan_digest, "backbone": self.extractor.name}
        header |= {"recipe": self.recipe, "relearnt": str(self.relearnt)}
        write_model(model_path(site.path, "default"), arrays, **header)

    @classmethod
    def read(cls, site: Site, *, of_any_scan: bool = False) -> "Map":
        """The site's map, which must be of the scan that the site holds unless `of_any_scan`."""
        path, remedy = model_path(site.path, "default"), f'Run: scanpose build "{site.path}"'
        if not path.is_file():
            raise ScanposeError(f"{site.path} has no map yet. {remedy}")
        scan_digest = None if of_any_scan else site.scan_digest
        with read_model(path, remedy, scan_digest, _OLDEST_VERSION) as (arrays, header):
            landmarks = Landmarks(*(arrays[name] for name in Landmarks._fields))
            if not landmarks.is_consistent():
                raise ValueError("its landmarks do not fit their index")
            corners = Corners(*(arrays[name].reshape(-1, 3) for name in Corners._fields))
            backbone, head = (OnnxNetwork(arrays[name].tobytes()) for name in ("backbone", "head"))
            return cls(
                FeatureExtractor(header["backbone"], backbone),
                head,
                {name.removeprefix(_WEIGHTS): arrays[name] for name in arrays if name.startswith(_WEIGHTS)},
                landmarks,
                corners,
                arrays["eyes"].reshape(-1, 3),
                header["scan_digest"],
                header.get("recipe", ""),
                float(header.get("relearnt", 0)),
            )
