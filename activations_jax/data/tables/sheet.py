"""A CSV or TSV file as named columns of text, each row with its place in the file."""

import csv
import dataclasses
import io
import itertools
import statistics
from collections.abc import Collection
from pathlib import Path

from activations_jax.data.memory import require_memory
from activations_jax.data.names import listed, spelling
from activations_jax.errors import UsageError

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 50  # lines
_MEMORY_PER_BYTE = 25  # every cell is a Python string for a while
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")


@dataclasses.dataclass(frozen=True)
class Sheet:
    origin: str
    cells: dict[str, list[str]]
    places: list[tuple[str, int]]  # each row's file and line
    separator: str = ","
    unnamed: tuple[str, ...] = ()  # columns with an empty header, named here by their position

    def where(self, row: int) -> str:
        return "{}, row {}".format(*self.places[row])

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        if name in self.cells:
            return name
        return next((column for column in self.cells if _key(column) == _key(name)), None)

    def column(self, name: str, role: str) -> str:
        if (found := self.find(name)) is None:
            raise UsageError(
                f"{self.origin} has no column {name!r} ({role}). Its header has {listed(self.cells, 30)}."
            )
        return found


def read_sheet(path: Path, expected: Collection[str]) -> Sheet:
    """`expected` are names of columns. They show which separator is in use and which line is the header."""
    stream = io.StringIO(_text(path), newline="")
    separator, header_line = _layout(list(itertools.islice(stream, _HEADER_WITHIN)), expected, path)
    stream.seek(0)
    rows = csv.reader(itertools.islice(stream, header_line, None), delimiter=separator, skipinitialspace=True)
    header = next(rows)
    while not header[-1].strip():
        header.pop()

    flat: list[str] = []
    places, width, origin, line = [], len(header), str(path), header_line + rows.line_num
    try:
        for row in rows:
            start, line = line + 1, header_line + rows.line_num
            if not any(map(str.strip, row)) or row[:width] == header:  # files joined with cat repeat it
                continue
            if len(row) < width or any(map(str.strip, row[width:])):
                raise UsageError(
                    f"{path}, row {start} has {len(row)} fields, and the header has {width}. "
                    "Look there for a cut-off line, a note, or a stray separator or quote."
                )
            flat += row[:width]
            places.append((origin, start))
    except csv.Error as error:
        raise UsageError(
            f"{path}, row {line + 1}: {error}. Look there for a quote that is not closed."
        ) from error
    if not places:
        raise UsageError(f"{path} has a header and no rows.")
    _check_last_row(flat[-width:], flat[:-width:width], f"{path}, row {places[-1][1]}")

    names = [" ".join(name.split()) or f"column {i + 1}" for i, name in enumerate(header)]
    if len(set(names)) < width:
        twice = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"{path}, row {header_line + 1} names two columns {twice!r}. Rename one.")
    unnamed = tuple(name for name, given in zip(names, header, strict=True) if not given.strip())
    return Sheet(origin, {name: flat[i::width] for i, name in enumerate(names)}, places, separator, unnamed)


def _text(path: Path) -> str:
    from bs4 import UnicodeDammit

    fix = "Set data.path to a smaller table or an .npz."
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, str(path), fix)
    # A byte-order mark decides, and then the first of these that fits, so valid UTF-8 is never misread.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:16]:
        raise UsageError(f"{path} is not a text file. Save it as CSV in UTF-8.")
    return text


def _layout(lines: list[str], expected: Collection[str], path: Path) -> tuple[str, int]:
    """The separator and the header's line: the first full row with the most expected names."""
    wanted = {_key(name) for name in expected}
    candidates = []
    for separator in _SEPARATORS:
        try:
            rows = [
                next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines
            ]
        except csv.Error:  # a line too long to be one field, so this is not its separator
            continue
        filled = {line: [_key(cell) for cell in row if cell.strip()] for line, row in enumerate(rows)}
        width = statistics.median([len(rows[line]) for line in filled if filled[line]] or [0])
        candidates += [
            (len(wanted.intersection(cells)), 2 * len(cells) > width > 1, width, -line, separator)
            for line, cells in filled.items()
            if cells
        ]
    if not candidates:
        raise UsageError(f"{path} has no header in its first {_HEADER_WITHIN} lines. Is it empty?")
    *_, line, separator = max(candidates)
    return separator, -line


def _check_last_row(row: list[str], first_column: list[str], where: str) -> None:
    if _key(row[0]).rstrip(":") in _TOTALS and row[0] not in first_column:
        raise UsageError(
            f"{where} starts with {row[0]!r}, so it looks like a summary, not an example. Delete it."
        )
    if "\n" in row[-1].rstrip() and row[-1].endswith("\n"):
        raise UsageError(f"{where} opens a quote that runs to the end of the file. Close it.")


def _key(name: str) -> str:
    return spelling(name).casefold()
