"""Proposed labels: rooms from walls, a cuboid from a click, and exhibits from a catalogue."""

from scanpose.labelling.catalogue import Matching, match_catalogue
from scanpose.labelling.cuboids import fit_cuboid
from scanpose.labelling.pictures import find_pictures
from scanpose.labelling.rooms import propose_rooms

__all__ = ["Matching", "find_pictures", "fit_cuboid", "match_catalogue", "propose_rooms"]
