"""A 3D scan of a building goes in; a labelled dataset and camera positioning come out.

Names load on first use, so that importing the package is instant and torch loads only for a network.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scanpose.detection import Detector as Detector
    from scanpose.evaluation import Evaluation as Evaluation
    from scanpose.evaluation.detections import evaluate_detections as evaluate_detections
    from scanpose.exchange import convert as convert
    from scanpose.formats.datasets import Dataset as Dataset
    from scanpose.formats.poses import PoseTable as PoseTable
    from scanpose.formats.poses import read_poses as read_poses
    from scanpose.formats.poses import write_poses as write_poses
    from scanpose.geometry import Camera as Camera
    from scanpose.geometry import Pose as Pose
    from scanpose.localization import Localizer as Localizer
    from scanpose.localization import Location as Location
    from scanpose.localization import Prior as Prior
    from scanpose.localization import Shot as Shot
    from scanpose.localization import Tracker as Tracker
    from scanpose.papers.reruns import reproduce as reproduce
    from scanpose.reports import write_report as write_report
    from scanpose.runtime.errors import ScanposeError as ScanposeError
    from scanpose.samples import sample as sample
    from scanpose.simulation import Conditions as Conditions
    from scanpose.simulation import simulate as simulate
    from scanpose.sites import Site as Site
    from scanpose.training.torch_datasets import FolderFrames as FolderFrames
    from scanpose.training.torch_datasets import RenderedFrames as RenderedFrames
    from scanpose.web import label as label
    from scanpose.web.service import serve as serve
    from scanpose.workflows.annotate import annotate as annotate
    from scanpose.workflows.assess import assess as assess
    from scanpose.workflows.build import build as build
    from scanpose.workflows.demo import demo as demo
    from scanpose.workflows.detect import detect as detect
    from scanpose.workflows.evaluate import evaluate as evaluate
    from scanpose.workflows.export import export as export
    from scanpose.workflows.info import health as health
    from scanpose.workflows.info import info as info
    from scanpose.workflows.init import init as init
    from scanpose.workflows.locate import locate as locate
    from scanpose.workflows.match import match as match
    from scanpose.workflows.posed import add as add
    from scanpose.workflows.posed import extract as extract
    from scanpose.workflows.split import split as split
    from scanpose.workflows.visits import anchor as anchor
    from scanpose.workflows.visits import visits as visits

_EXPORTS = {
    "detection": ("Detector",),
    "evaluation": ("Evaluation",),
    "evaluation.detections": ("evaluate_detections",),
    "exchange": ("convert",),
    "formats.datasets": ("Dataset",),
    "formats.poses": ("PoseTable", "read_poses", "write_poses"),
    "geometry": ("Camera", "Pose"),
    "localization": ("Localizer", "Location", "Prior", "Shot", "Tracker"),
    "runtime.errors": ("ScanposeError",),
    "samples": ("sample",),
    "simulation": ("Conditions", "simulate"),
    "sites": ("Site",),
    "training.datasets": ("FolderFrames", "RenderedFrames"),
    "web": ("label",),
    "web.service": ("serve",),
    "workflows.annotate": ("annotate",),
    "workflows.assess": ("assess",),
    "workflows.build": ("build",),
    "workflows.demo": ("demo",),
    "workflows.detect": ("detect",),
    "workflows.evaluate": ("evaluate",),
    "workflows.export": ("export",),
    "workflows.info": ("health", "info"),
    "workflows.init": ("init",),
    "workflows.locate": ("locate",),
    "workflows.match": ("match",),
    "workflows.posed": ("add", "extract"),
    "workflows.report": ("write_report",),
    "workflows.reproduce": ("reproduce",),
    "workflows.split": ("split",),
    "workflows.visits": ("anchor", "visits"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'scanpose' has no attribute '{name}'")
    return getattr(import_module(f"scanpose.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
