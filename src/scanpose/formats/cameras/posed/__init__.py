"""Real photos whose poses are known: a pose table, a COLMAP model, or the pictures in an E57 file."""

from scanpose.formats.cameras.posed.photo import PosedPhoto
from scanpose.formats.cameras.posed.sources import Source, open_source, read_posed_table
from scanpose.formats.cameras.posed.writing import write_photo_set

__all__ = ["PosedPhoto", "Source", "open_source", "read_posed_table", "write_photo_set"]
