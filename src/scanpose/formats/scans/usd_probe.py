"""Loads the USD layer that is its argument, as a program of its own. It imports nothing of scanpose."""

import contextlib
import sys
from pathlib import Path

_SPARE_BYTES, _MOST_GROWTH = 1_000_000_000, 200


def _load(path: Path) -> None:
    from pxr import Sdf, Tf, Work

    Work.SetConcurrencyLimit(1)
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):  # a lower limit is set already
            most = _SPARE_BYTES + _MOST_GROWTH * path.stat().st_size
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    layer = Sdf.Layer.FindOrOpen(str(path))
    layer.GetCompositionAssetDependencies()
    # Values are unpacked only when they are asked for, which a copy does.
    with contextlib.suppress(Tf.ErrorException):  # perhaps in a value that no mesh needs
        Sdf.Layer.CreateAnonymous(".usda").TransferContent(layer)


if __name__ == "__main__":
    _load(Path(sys.argv[1]))
