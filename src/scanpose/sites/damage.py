"""What to say when one of a site's own files cannot be read."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanpose.runtime.errors import ScanposeError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        culprit = getattr(error, "filename", None) or path
        raise ScanposeError(
            f"{culprit} is missing or damaged. Restore it, or run 'scanpose init' into a new folder and "
            "copy labels.json there."
        ) from error
