"""Numbers as a table's cells spell them."""

import contextlib
import math
import re

import numpy as np

from scanpose.geometry import Array

PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009'\u2019", "-     ")
_DECIMAL_COMMA = re.compile(r"[-+\u2212]?[\d.]*,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
# Points and commas group only before a decimal part: 2.037.052 is what a spreadsheet makes of 2.037052.
_GROUPED = re.compile(
    r"""[-+]?[1-9]\d{0,2} (?: (\ )\d{3}(?:\ \d{3})*(?:[.,]\d+)?
                            | (,)\d{3}(?:,\d{3})*\.\d+
                            | (\.)\d{3}(?:\.\d{3})*,\d+ )""",
    re.VERBOSE,
)
_SAMPLE_ROWS = 1000


class NumeralError(ValueError):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def decimal_mark(cells: Array) -> str:
    """A comma if some cell of the (rows, columns) strings can only be read with one, or else a point."""
    sample = cells[:: 1 + len(cells) // _SAMPLE_ROWS].ravel().tolist()
    commas = any(_DECIMAL_COMMA.fullmatch(c) and not _MAYBE_THOUSANDS.fullmatch(c) for c in sample)
    return "," if commas else "."


def parse(column: Array, mark: str) -> Array:
    """(N,) strings as finite float64, or NaN where blank. `mark` is the table's decimal mark."""
    if mark == "." or not (np.strings.find(column, ".") >= 0).any():
        with contextlib.suppress(ValueError):
            plain = column if mark == "." else np.strings.replace(column, ",", ".")
            filled = plain != ""
            values = np.full(len(column), np.nan)
            values[filled] = (plain if filled.all() else plain[filled]).astype(float)
            if not np.isinf(values).any():
                return values
    return np.array([_parse_cell(row, cell, mark) for row, cell in enumerate(column.tolist())], float)


def _parse_cell(row: int, cell: str, mark: str) -> float:
    text = cell.translate(_TYPOGRAPHY).strip()
    if text.casefold() in _BLANKS:
        return math.nan
    if _MAYBE_THOUSANDS.fullmatch(text) and mark not in text:
        raise NumeralError(
            row, f"'{cell}', which may be a fraction or thousands. Use decimal points and no grouping."
        )
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2] or grouped[3], "")
    text = text.replace(",", ".")
    if not PLAIN.fullmatch(text) or math.isinf(float(text)):
        raise NumeralError(row, f"'{cell[:40]}', which is not a number. Write it like -1234.5.")
    return float(text)
