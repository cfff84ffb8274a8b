"""The HTML report of an evaluation."""

from scanpose.reports.evaluation import write_report
from scanpose.reports.page import is_report

__all__ = ["is_report", "write_report"]
