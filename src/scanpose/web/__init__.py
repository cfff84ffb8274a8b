"""The web app: HTTP and pages."""

from scanpose.web.editor import label

__all__ = ["label"]
