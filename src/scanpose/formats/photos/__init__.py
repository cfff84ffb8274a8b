"""Photos and video frames, upright and in RGB."""

from scanpose.formats.photos.inputs import Photos, read_photos
from scanpose.formats.photos.photo import Photo
from scanpose.formats.photos.stills import read_still

__all__ = ["Photo", "Photos", "read_photos", "read_still"]
