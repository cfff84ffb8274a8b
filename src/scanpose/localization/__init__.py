"""From a photo to its pose: scene-coordinate classification, PnP, alignment to a render, and verification."""

from scanpose.localization.localizer import Localizer
from scanpose.localization.locations import Candidate, Location, Prior
from scanpose.localization.tracker import Tracker

__all__ = ["Candidate", "Localizer", "Location", "Prior", "Tracker"]
