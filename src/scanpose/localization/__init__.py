"""From a photo to its pose: recognise landmarks, propose poses, align a render, and verify."""

from scanpose.localization.localizer import Localizer
from scanpose.localization.locations import Candidate, Location, Prior, Shot
from scanpose.localization.tracker import Tracker

__all__ = ["Candidate", "Localizer", "Location", "Prior", "Shot", "Tracker"]
