"""The `scanpose` command."""

import gc
import io
import logging
import os
import signal
import sys

from scanpose.cli.app import app
from scanpose.cli.messages import OptionFormatter, with_options
from scanpose.runtime.errors import ScanposeError


def main() -> None:
    """Run the command in `sys.argv`. A mistake in the input becomes one message and exit status 1."""
    gc.set_threshold(100_000)  # Collecting while libraries load would add a tenth to a short command.
    log = logging.getLogger("scanpose")
    handler = logging.StreamHandler()
    handler.setFormatter(OptionFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Jobs are spread by our own threads.
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe has only a local code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A stopped job clears its drafts away, as after Ctrl+C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="scanpose")
    except ScanposeError as error:
        sys.exit(f"Error: {with_options(str(error))}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free disk space.")
    except MemoryError:
        sys.exit("Error: The memory ran out. Close other programs, or give a smaller input.")
    finally:
        gc.freeze()  # A last collection of PyTorch's objects would take half a second.
