"""The one exception that callers need to catch."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class ScanposeError(Exception):
    """A mistake in the input. The message names the file, the cause and the remedy."""


def choose(kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Look up a named choice, listing the valid ones if there is no such name."""
    if name not in choices:
        raise ScanposeError(f"Unknown {kind} '{name}'. Choose one of: {', '.join(choices)}.")
    return choices[name]
