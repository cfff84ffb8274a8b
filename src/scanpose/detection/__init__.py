"""From a photo to the exhibits in it."""

from scanpose.detection.detections import Detection, Sightings
from scanpose.detection.detector import Detector

__all__ = ["Detection", "Detector", "Sightings"]
