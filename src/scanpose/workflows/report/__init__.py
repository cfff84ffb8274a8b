"""The HTML report of an evaluation."""

from scanpose.workflows.report.evaluation import write_report
from scanpose.workflows.report.page import is_report

__all__ = ["is_report", "write_report"]
