"""The `scanpose` command."""

import logging
import sys

from scanpose.cli.app import app
from scanpose.runtime.errors import ScanposeError


def main() -> None:
    log = logging.getLogger("scanpose")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="scanpose")
    except ScanposeError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free disk space.")
