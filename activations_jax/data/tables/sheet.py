"""Rows of text, or a DataFrame, as named columns. Each row keeps its place, for messages."""

import dataclasses
import itertools
import re
import statistics
from collections.abc import Collection, Iterable, Iterator

import pandas as pd

from activations_jax.data.memory_guard import require_memory
from activations_jax.data.names import listed, spelling
from activations_jax.data.tables.literals import MISSING_NUMBER, is_value
from activations_jax.errors import UsageError

Row = list[str]
HEADER_WITHIN = 50  # lines
_SAMPLE = 1000  # rows that show whether the first one is of their kind
_BYTES_PER_CELL = 100
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")


@dataclasses.dataclass(frozen=True)
class Sheet:
    origin: str
    cells: dict[str, list[str]]
    places: list[tuple[str, int]]  # each row's file and line
    separator: str = ","
    has_header: bool = True  # without one, the columns are named by `numbered`
    unnamed: tuple[str, ...] = ()  # columns with an empty header, named likewise
    categorical: tuple[str, ...] = ()  # as an ARFF file or a DataFrame declares them
    index: tuple[str, ...] = ()  # a DataFrame's, or R's row names
    notes: tuple[str, ...] = ()

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case, or of this number."""
        if name in self.cells:
            return name
        name = numbered(int(name)) if name.isdecimal() and not self.has_header else name
        return next((column for column in self.cells if _key(column) == _key(name)), None)

    def column(self, name: str, role: str) -> str:
        if (found := self.find(name)) is None:
            raise UsageError(f"{self.origin} has no column {name!r} ({role}). {self.choices()}")
        return found

    def choices(self) -> str:
        if self.has_header:
            return f"Its header has {listed(self.cells, 30)}."
        return f"It has no header, so its columns go by their numbers, from 1 to {len(self.cells)}."

    def refusal(self, name: str, text: str, problem: str) -> UsageError:
        origin, line = self.places[self.cells[name].index(text)]
        return UsageError(f"{origin}, row {line}: {text.strip()!r} in column {name!r} {problem}")


def numbered(position: int) -> str:
    return f"column {position}"


def first_row(rows: list[Row], expected: Collection[str]) -> tuple[int, int, bool]:
    """Where the table starts below any titles, how many expected names are there, and if that row is full."""
    wanted = {_key(name) for name in expected if not is_value(name)}  # a number may be in any row
    width = statistics.median([len(row) for row in rows if any(map(str.strip, row))] or [0])

    def fitness(line: int) -> tuple[int, bool, bool, bool]:
        cells = [_key(cell) for cell in rows[line] if cell.strip()]
        named = len(wanted.intersection(cells))
        has_gaps = len(rows[line]) == width and not named and any(map(is_value, cells))
        is_comment = not named and "".join(cells).startswith(("#", "%"))
        is_full = width > 1 and (2 * len(cells) > width or has_gaps) and not is_comment
        return named, is_full, bool(named) and abs(len(rows[line]) - width) <= 1, bool(cells)

    line = max(range(len(rows)), key=fitness)
    return line, *fitness(line)[:2]


def from_rows(
    origin: str,
    rows: Iterable[tuple[int, Row]],
    expected: Collection[str],
    titles: list[str],
    separator: str = ",",
) -> Sheet:
    """`rows` come with their line numbers, and start with the header if there is one."""
    rows = ((line, row) for line, row in rows if any(map(str.strip, row)))
    if not (sample := list(itertools.islice(rows, _SAMPLE))):
        raise UsageError(f"{origin} has no table in its first {HEADER_WITHIN} lines. Is it empty?")
    (first_line, first), below = sample[0], [row for _, row in sample[1:] if row != sample[0][1]]
    notes: list[str] = []
    repeats: list[int] = []
    if titles := [title.strip()[:60] for title in titles if title.strip(" \t\r\n,;|")]:
        notes.append(f"The lines above the table in {_short(origin)} were left out: {listed(titles, 3)}.")
    has_header = _is_header(first, below, {_key(name) for name in expected}, f"{origin}, row {first_line}")
    index = (numbered(1),) if has_header and _has_row_names(_trimmed(first), below, separator) else ()
    if has_header:
        header = [""] * len(index) + _trimmed(first)
        rows = _without(_trimmed(first), itertools.chain(sample[1:], rows), repeats)
        if any(map(is_value, first)):
            notes.append(f"Row {first_line} of {_short(origin)} was taken as the header.")
    else:
        header = [""] * min(len(first), max(len(_trimmed(row)) for _, row in sample))
        rows = itertools.chain(sample, rows)
        notes.append(f"{_short(origin)} has no header, so its columns go by their numbers.")
    sheet = with_header(origin, header, rows)
    if repeats:
        notes.append(
            f"These rows of {_short(origin)} repeat its header, and were left out: {listed(repeats)}."
        )
    return dataclasses.replace(
        sheet, separator=separator, has_header=has_header, index=index, notes=tuple(notes)
    )


def with_header(origin: str, header: Row, rows: Iterable[tuple[int, Row]]) -> Sheet:
    flat: list[str] = []
    places, width = [], len(header)
    for line, row in rows:
        if len(row) < width or any(map(str.strip, row[width:])):
            raise UsageError(
                f"{origin}, row {line} has {len(row)} fields, and the {'header' if any(header) else 'first'} "
                f"has {width}. Look there for a cut-off line, a note, or a stray separator or quote."
            )
        flat += row[:width]
        places.append((origin, line))
    if not places:
        raise UsageError(f"{origin} has a header and no rows.")
    _check_last_row(flat[-width:], flat[:-width:width], f"{origin}, row {places[-1][1]}")
    names = _names(header, origin)
    unnamed = tuple(name for name, given in zip(names, header, strict=True) if not given.strip())
    return Sheet(origin, {name: flat[i::width] for i, name in enumerate(names)}, places, unnamed=unnamed)


def from_frame(origin: str, frame: pd.DataFrame) -> Sheet:
    """A DataFrame goes the way of the CSV file that it would make."""
    if frame.empty:
        raise UsageError(f"{origin} is empty.")
    require_memory(_BYTES_PER_CELL * frame.size, "the DataFrame", "Give fewer rows, or an .npz.")
    names = _names(list(map(str, frame.columns)), origin)
    columns = dict(zip(names, (column for _, column in frame.items()), strict=True))
    for level, name in enumerate(frame.index.names):
        if name is not None or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
            columns.setdefault("index" if name is None else str(name), frame.index.get_level_values(level))
    return Sheet(
        origin,
        {name: as_texts(column) for name, column in columns.items()},
        [(origin, row + 1) for row in range(len(frame))],
        categorical=tuple(name for name in names if isinstance(columns[name].dtype, pd.CategoricalDtype)),
        index=tuple(columns)[len(names) :],
    )


def as_texts(values: pd.Series | pd.Index) -> list[str]:
    def text(value: object) -> str:
        value = value.total_seconds() if isinstance(value, pd.Timedelta) else value
        if isinstance(value, float):
            # A whole one must match a category such as "2", and 1.234 must not pass for a thousand and more.
            digits = str(int(value)) if value.is_integer() else str(value)
            return digits + "0" * (digits[-4:-3] == ".")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    return ["" if gap else text(value) for value, gap in zip(values.tolist(), values.isna(), strict=True)]


def _is_header(first: Row, below: list[Row], wanted: set[str], where: str) -> bool:
    """A header has words that are unlike the cells below them, or numbers that only a header would have."""

    def under(i: int) -> list[str]:
        return [_key(row[i]) for row in below if i < len(row)]

    cells = {i: _key(cell) for i, cell in enumerate(first) if _key(cell) not in MISSING_NUMBER}
    values = [cell for cell in cells.values() if is_value(cell)]
    novel = {i for i, cell in cells.items() if cell not in under(i)}
    words = {i for i in novel if not is_value(cells[i])}
    positions = {int(name) - 1 for name in wanted if name.isdecimal() and int(name) <= len(first)}
    named = {i for i, cell in cells.items() if cell in wanted}
    if (
        words & positions
        or any(2 * sum(map(is_value, under(i)[:HEADER_WITHIN])) > len(below[:HEADER_WITHIN]) for i in words)
        or (not values and (named or len(words) == len(cells)))
        or (not positions and any(words or (i in novel and cells[i].isdecimal()) for i in named))
        or len(named) == len(wanted) > 1
    ):
        return True
    # Years, or the 0, 1, 2 that pandas writes for columns without names.
    start = int(values[0]) if values and re.fullmatch(r"[01]|(19|20)\d\d", values[0]) else 0
    counts_up = values == [str(start + i) for i in range(len(cells) - len(words))]
    could_be = counts_up and bool(named or len(values) > 2)
    if could_be and not novel:
        raise UsageError(f"{where} could be a header or an example. Give the table a header of words.")
    return could_be


def _has_row_names(header: Row, below: list[Row], separator: str) -> bool:
    """R starts each row with its name, which is unique, and gives that column no header."""
    names = [row[0] for row in below if len(row) > len(header)]
    longer = sum(len(_trimmed(row)) > len(header) for row in below)
    if len(set(names)) < len(below) or 2 * longer <= len(below):
        return False
    # Otherwise it is a measurement whose name is missing, or one that was cut at its decimal comma.
    return names[0] in ("0", "1") or not is_value(names[0]) or (names[0].isdecimal() and separator != ",")


def _without(header: Row, rows: Iterable[tuple[int, Row]], repeats: list[int]) -> Iterator[tuple[int, Row]]:
    """Files joined with cat repeat their header. Those lines go into `repeats`."""
    for line, row in rows:
        if _trimmed(row) == header:
            repeats.append(line)
        else:
            yield line, row


def _names(header: Row, origin: str) -> list[str]:
    names = [" ".join(name.split()) or numbered(i + 1) for i, name in enumerate(header)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UsageError(f"{origin} names two columns {twice!r}. Rename one.")
    return names


def _check_last_row(row: Row, first_column: list[str], where: str) -> None:
    if _key(row[0]).rstrip(":") in _TOTALS and row[0] not in first_column:
        raise UsageError(
            f"{where} starts with {row[0]!r}, so it looks like a summary, not an example. Delete it."
        )
    if "\n" in row[-1].rstrip() and row[-1].endswith("\n"):
        raise UsageError(f"{where} opens a quote that runs to the end of the file. Close it.")


def _trimmed(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _short(origin: str) -> str:
    """Notes go into the report, which holds no path."""
    return origin.replace("\\", "/").rpartition("/")[2]


def _key(name: str) -> str:
    return spelling(name).casefold()
