"""A 3D scan of a building goes in; a labelled dataset and camera positioning come out.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing the package is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
