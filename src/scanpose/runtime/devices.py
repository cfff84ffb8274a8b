"""The names of devices, which can be checked without loading PyTorch."""

from scanpose.runtime.errors import choose


def require_device(name: str) -> None:
    """Refuse a name that is no device's."""
    choose("device", name, dict.fromkeys(("auto", "cpu", "cuda", "mps")))
