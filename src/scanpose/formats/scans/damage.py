"""One message for a scan that is not what its format says."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scanpose.runtime.errors import ScanposeError

# A value that is absent, of another type, out of range or nested too deep, and what decoders make of it.
_MALFORMED = (
    *(LookupError, TypeError, AttributeError, ValueError, ArithmeticError),
    *(RuntimeError, SyntaxError, EOFError, struct.error),
)


def damaged(path: Path, cause: object) -> ScanposeError:
    return ScanposeError(f"{path} is cut off or damaged: {cause}. Export or copy it again.")


@contextmanager
def parsing(path: Path, format: str, *library_errors: type[BaseException]) -> Iterator[None]:
    """Within this, a reader may take the file at its word."""
    errors: tuple[type[BaseException], ...] = (*_MALFORMED, *library_errors)
    try:
        yield
    except errors as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise damaged(path, f"it is not valid {format} ({cause[:200]})") from error
