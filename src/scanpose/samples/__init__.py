"""Generated sites, for trying the product and testing it without a scan."""

from scanpose.samples.generate import sample

__all__ = ["sample"]
