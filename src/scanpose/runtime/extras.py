"""Libraries that only some jobs need."""

from importlib.util import find_spec

from scanpose.runtime.errors import ScanposeError


def require_extra(extra: str, module: str, job: str) -> None:
    """Refuse `job` if the extra that brings `module` is not installed."""
    if find_spec(module) is None:
        raise ScanposeError(f"{job} needs the '{extra}' extra. In the clone, run: pip install \".[{extra}]\"")


def require_full_install(module: str, job: str) -> None:
    """Refuse `job` if `module`, which the light install leaves out, is not installed."""
    if find_spec(module) is None:
        raise ScanposeError(f"{job} needs the full install. In the clone, run: pip install .")
