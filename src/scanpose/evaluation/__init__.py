"""How far estimated poses lie from the true ones."""

from scanpose.evaluation.comparison import evaluate
from scanpose.evaluation.results import Evaluation

__all__ = ["Evaluation", "evaluate"]
