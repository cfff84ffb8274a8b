"""A collection's catalogue: a table of works, and a folder of their pictures."""

import contextlib
import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from scanpose.formats.files import read_bytes, read_text
from scanpose.formats.folders import PathLike
from scanpose.formats.names import folded
from scanpose.formats.photos import read_photos, stills
from scanpose.formats.tables import MissingColumnError, Table, parse_table
from scanpose.runtime.errors import ScanposeError

MOST_WORKS = 20_000
MOST_COLUMNS = 500
MAX_BYTES = 200_000_000
_MOST_SHEET_ROWS = 5 * MOST_WORKS
_HEADERS = (("title", "picture"), ("title", "inventory"), ("title",))


@dataclass(frozen=True)
class Entry:
    """One work."""

    title: str
    id: str
    """Empty if the catalogue gives none."""
    fields: dict[str, str]
    """The other cells that are filled, by column names such as `year_of_purchase`."""
    picture: Path | None
    problem: str | None = None
    """Why there is no picture."""


def read_catalogue(path: PathLike, pictures: PathLike | None = None) -> list[Entry]:
    """The works in a CSV or xlsx file. Pictures are looked for in and below `pictures`, or else its folder.

    Without a column of file names, each picture is named after its work's id or title.
    """
    table = _read_works(Path(path))
    if not 0 < len(table) <= MOST_WORKS:
        raise ScanposeError(f"{path} lists {len(table):,} works. Give a catalogue of 1 to {MOST_WORKS:,}.")
    folder = _Folder(Path(path).parent if pictures is None else Path(pictures))
    own = ("title", "inventory", "picture")
    titles, ids, files = (table.texts(name) if name in table else [""] * len(table) for name in own)
    columns = _field_names(table.titles, taken={table.position(name) for name in own})
    entries = []
    rows = zip(*map(table.cells, range(len(table.titles))), strict=True)
    for title, number, file, cells, line in zip(titles, ids, files, rows, table.lines, strict=True):
        title = " ".join(title.split())
        names = [name for name in ([file] if "picture" in table else [number, title]) if name]
        found = next(filter(None, map(folder.find, names)), [])
        problem = None
        if len(found) > 1:
            problem = f"the picture could be {found[0]} or {found[1]}. Give its folder and extension."
        elif not found:
            problem = f"{folder.path} has no picture '{names[0]}'." if names else "it names no picture."
        title = title or number or (found[0].stem if found else f"line {line}")
        fields = {name: str(cells[position]) for name, position in columns.items() if cells[position]}
        if problem:
            entries.append(Entry(title, number, fields, None, f"{path}, line {line}: {problem}"))
        else:
            entries.append(Entry(title, number, fields, found[0]))
    if all(entry.problem for entry in entries):
        raise ScanposeError(
            f"{entries[0].problem} No other work has a picture either. Give their folder with `pictures`, "
            "and their file names in a column named Image."
        )
    return entries


def _read_works(path: Path) -> Table:
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ScanposeError(f"{path} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    texts = list(_sheets(path, data)) if data.startswith(b"PK\x03\x04") else [read_text(path, MAX_BYTES)]
    for required in _HEADERS:
        for text in texts:
            with contextlib.suppress(MissingColumnError):
                return parse_table(path, text, required)
    raise ScanposeError(f"{path} has no column of titles. Give a table whose header names Title and Image.")


def _sheets(path: Path, data: bytes) -> Iterator[str]:
    """Each visible sheet as CSV text, with the values that its formulas last had."""
    import openpyxl

    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(member.file_size for member in members if "/media/" not in member.filename) > MAX_BYTES:
            raise ScanposeError(f"{path} unpacks to over {MAX_BYTES:,} bytes. Save only its list of works.")
        # It warns about every feature of Excel that it skips.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some programs state a wrong size
                text = io.StringIO()
                writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
                for row in islice(sheet.iter_rows(max_col=MOST_COLUMNS, values_only=True), _MOST_SHEET_ROWS):
                    cells = ["" if value is None else _shown(value) for value in row]
                    writer.writerow(cells if any(cells) else [])
                yield text.getvalue()
    except ScanposeError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip, XML and style code raise.
        raise ScanposeError(f"{path} is damaged or no xlsx workbook. Save it as xlsx or CSV.") from error


def _shown(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _field_names(titles: list[str], taken: set[int | None]) -> dict[str, int]:
    names: dict[str, int] = {}
    for position, title in enumerate(titles):
        name = "_".join(re.findall(r"[^\W_]+", folded(title))) or f"column_{position + 1}"
        if position not in taken:
            names[f"{name}_{position + 1}" if name in names else name] = position
    return names


class _Folder:
    """Finds a picture however its name was typed. Only files that are listed in the folder can be named."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise ScanposeError(f"{path} is not a folder. Give the folder that holds the works' pictures.")
        self.path = path
        self._by_stem: dict[str, list[tuple[PurePosixPath, Path]]] = defaultdict(list)
        for name, file in read_photos(path).files.items():
            if file.suffix.lower() in stills.SUFFIXES:
                self._by_stem[self._key(file.stem)].append((PurePosixPath(folded(name)), file))

    def find(self, name: str) -> list[Path]:
        """The pictures that fit the name best."""
        wanted = PurePosixPath(folded(name).replace("\\", "/"))
        stem = wanted.stem if wanted.suffix in stills.SUFFIXES else wanted.name

        def fit(have: PurePosixPath) -> tuple[int, bool, bool, bool]:
            pairs = zip(have.parent.parts[::-1], wanted.parent.parts[::-1], strict=False)
            return sum(a == b for a, b in pairs), have.stem == stem, have.name == wanted.name, have == wanted

        # An inventory number such as 12/3 is no path.
        files = self._by_stem.get(self._key(stem)) or self._by_stem.get(self._key(name), [])
        best = max((fit(have) for have, _ in files), default=None)
        return [file for have, file in files if fit(have) == best]

    @staticmethod
    def _key(stem: str) -> str:
        """Spreadsheets drop a number's leading zeros, and file names a title's punctuation."""
        return " ".join(word.lstrip("0") or "0" for word in re.findall(r"[^\W_]+", folded(stem))) or stem
