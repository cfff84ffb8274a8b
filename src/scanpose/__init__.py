"""A 3D scan of a building goes in; a labelled dataset and camera positioning come out.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing the package is instant.
"""

import os

import lazy_loader

# PyTorch's idle threads would spin for long, which beside a busy program slows training many times over.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
