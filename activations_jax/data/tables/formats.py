"""Tables as they are published: separated text, ARFF or a workbook, alone, compressed or in a folder."""

import csv
import dataclasses
import functools
import gzip
import io
import itertools
import lzma
import re
import statistics
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from activations_jax.data.file_bytes import COMPRESSED, File, content_of
from activations_jax.data.memory_guard import require_memory
from activations_jax.data.names import is_visible, listed, split_named, visible
from activations_jax.data.tables.literals import is_value
from activations_jax.data.tables.sheet import (
    HEADER_WITHIN,
    Row,
    Sheet,
    as_texts,
    first_row,
    from_rows,
    with_header,
)
from activations_jax.errors import UsageError

Readers = dict[str, Callable[[], Sheet]]  # by the name of a file or a worksheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".train", ".test", ".arff", *_WORKBOOKS, ".zip")
_NOT_TABLES = (".json", ".jsonl", ".xml", ".html", ".py")  # text, which would pass for a strange table
_DAMAGED = (gzip.BadGzipFile, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError)
_MEMORY_PER_BYTE = 25  # every cell is a Python string for a while
_SMALLER = "Set data.path to a smaller table or an .npz."
_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S)""")


def read_sheets(path: File, expected: Collection[str]) -> dict[str, Sheet]:
    """The table of each split. `expected` are names of columns, which show where a header is."""
    try:
        readers, unused = _readers(path, expected)
        named = [(split, name) for name in readers if (split := _split_of(name))]
        chosen = {"train": next(iter(readers))} if len(readers) == 1 else dict(named)
        if "train" not in chosen or len(chosen) < len(named):
            raise UsageError(
                f"{path} needs one table, or one per split with names such as train and test, and has "
                f"{listed(readers) or 'none'}. Give one table as a file of its own, or images as a folder."
            )
        sheets = {split: readers[name]() for split, name in chosen.items()}
    except _DAMAGED as error:
        raise UsageError(f"{path} cannot be unpacked: {error}. Replace it with a fresh copy.") from error
    if unused := unused + [name for name in readers if name not in chosen.values()]:
        notes = (*sheets["train"].notes, f"These tables were not read: {listed(unused)}.")
        sheets["train"] = dataclasses.replace(sheets["train"], notes=notes)
    return sheets


def read_sheet(path: File, expected: Collection[str]) -> Sheet:
    sheet, *others = read_sheets(path, expected).values()
    if others:
        raise UsageError(f"{path} holds several tables, where one is needed. Give it as a file of its own.")
    return sheet


def tables_among(files: Iterable[File]) -> list[File]:
    """Where a table is there twice, as train.csv and train.csv.zip, the plainer file."""
    tables = [f for f in files if _format(f) in _TABLES and not re.match("(?i)readme|licen[cs]e", f.name)]
    plainest: dict[tuple[str, str | None], File] = {}
    for file in sorted(tables, key=lambda file: (_TABLES.index(_format(file)), len(file.name))):
        stem = re.sub(r"(?i)(\.[a-z]\w{1,4})+$", "", str(file))
        plainest.setdefault((stem, _split_of(file.name)), file)
    return [file for file in tables if file in plainest.values()]


def _readers(path: File, expected: Collection[str]) -> tuple[Readers, list[str]]:
    """A reader for each table that `path` may stand for, and the names of those that it cannot."""
    if isinstance(path, Path) and path.is_dir():
        files = tables_among(file for file in visible(path) if file.is_file())
        return {file.name: functools.partial(read_sheet, file, expected) for file in files}, []
    if _format(path) == ".zip" and isinstance(path, Path):
        archive = zipfile.ZipFile(io.BytesIO(_content(path)))
        archive.filename = str(path)
        names = [name for name in archive.namelist() if all(map(is_visible, name.split("/")))]
        files = tables_among(zipfile.Path(archive, name) for name in names)
        within = {str(file).removeprefix(str(path))[1:]: file for file in files}
        return {name: functools.partial(read_sheet, file, expected) for name, file in within.items()}, []
    if _format(path) in _WORKBOOKS:
        return _worksheets(path, expected)
    read = _arff if _format(path) == ".arff" else functools.partial(_separated, expected=expected)
    return {path.name: lambda: read(str(path), _text(path))}, []


def _format(file: File) -> str:
    name = PurePath(file.name.lower())
    return PurePath(name.stem).suffix or ".csv" if name.suffix in COMPRESSED else name.suffix


def _split_of(name: str) -> str | None:
    """The UCI repository has adult.data beside adult.test."""
    name = PurePath(name).name
    return split_named(name) or ("train" if name.lower().endswith(".data") else None)


def _content(file: File) -> bytes:
    return content_of(file, _MEMORY_PER_BYTE, _SMALLER)


def _text(file: File) -> str:
    from bs4 import UnicodeDammit

    # A byte-order mark decides, and then the first of these that fits, so valid UTF-8 is never misread.
    text = UnicodeDammit(_content(file), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if text[:1000].count("\0") > 1 or _format(file) in _NOT_TABLES:
        raise UsageError(
            f"{file} is not a text file of rows and columns, and not in a format that is read otherwise. "
            "Give a table as CSV, ARFF, .xlsx or a DataFrame, arrays as an .npz, or images as a folder."
        )
    return text


def _separated(origin: str, text: str, expected: Collection[str]) -> Sheet:
    stream = io.StringIO(text, newline="")
    top = list(itertools.islice(stream, HEADER_WITHIN)) or [""]
    layouts = {separator: _layout(top, separator, expected) for separator in ",\t;| "}
    separator = max(layouts, key=lambda separator: layouts[separator][1])
    start = layouts[separator][0]
    lines: Iterable[str] = itertools.chain(top[start:], stream)
    if separator == " ":
        lines = map(_with_spaces, itertools.chain([top[start].removeprefix("#")], top[start + 1 :], stream))
    return from_rows(
        origin, _rows(origin, lines, start, delimiter=separator), expected, top[:start], separator
    )


def _layout(lines: list[str], separator: str, expected: Collection[str]) -> tuple[int, tuple[float, ...]]:
    """The line at which the table starts if `separator` divides it, and how well it does, to compare."""
    lines = list(map(_with_spaces, lines)) if separator == " " else lines
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
    except csv.Error:  # a line too long to be one field, so this is not its separator
        return 0, ()
    start, named, is_full = first_row(rows, expected)
    table = [row for row in rows[start:] if row] or [[""]]
    width = statistics.median_low(map(len, table))
    # Without a name to go by, the right separator gives rows of one length, and leaves numbers whole.
    even = 0 if named else statistics.mean(len(row) == width for row in table)
    values = 0 if named else statistics.mean(map(is_value, table[-1][:100]))
    return start, (named, is_full, even, values, separator != " ", width, -start)


def _with_spaces(line: str) -> str:
    return line.strip().replace("\t", " ") + "\n"


def _rows(origin: str, lines: Iterable[str], above: int, **dialect: Any) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its first line."""
    reader, line = csv.reader(lines, skipinitialspace=True, **dialect), above + 1
    try:
        for row in reader:
            yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{origin}, row {line}: {error}. Look there for a quote that is not closed."
        ) from error


def _arff(origin: str, text: str) -> Sheet:
    """SciPy's reader fails on many of Weka's files, and cuts a row that is too long without a word."""
    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in text.splitlines()]
    start = next((i + 1 for i, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    declared = [match for line in lines[:start] if (match := _ATTRIBUTE.match(line))]
    if not declared or any(line.startswith("{") for line in lines[start:]):
        raise UsageError(
            f"{origin} needs @attribute lines, @data, and rows in full. Sparse ARFF is not read."
        )
    data = "\n".join(lines[start:])
    quote = first[1] if (first := re.search(r"""(?m)(?:^|,)\s*(['"])""", data)) else "'"
    separator = "," if "," in data else "\t"
    rows = _rows(origin, lines[start:], start, delimiter=separator, quotechar=quote, escapechar="\\")
    header = [match[1] or match[2] or match[3] for match in declared]
    sheet = with_header(origin, header, ((line, row) for line, row in rows if any(row)))
    nominal = tuple(name for name, match in zip(sheet.cells, declared, strict=True) if match[4] == "{")
    return dataclasses.replace(sheet, categorical=nominal)


def _worksheets(file: File, expected: Collection[str]) -> tuple[Readers, list[str]]:
    content = io.BytesIO(_content(file))
    if zipfile.is_zipfile(content):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        require_memory(_MEMORY_PER_BYTE * unpacked // 4, str(file), _SMALLER)  # most of that is markup
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that are not read
            frames = pd.read_excel(content, sheet_name=None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # each engine has its own errors, and pandas names one that is not installed
        raise UsageError(f"{file} cannot be read as a workbook: {error} Save it as CSV or .xlsx.") from error
    readers: Readers = {}
    with_names: Readers = {}
    for name, frame in frames.items():
        columns = [texts for _, column in frame.items() if any(texts := as_texts(column))]
        if rows := list(map(list, zip(*columns, strict=True))):
            start, named, _ = first_row(rows[:HEADER_WITHIN], expected)
            below, titles = enumerate(rows[start:], start + 1), [" ".join(row) for row in rows[:start]]
            readers[name] = functools.partial(from_rows, f"{file}, sheet {name!r}", below, expected, titles)
            with_names |= {name: readers[name]} if named else {}
    return with_names or readers, [name for name in readers if with_names and name not in with_names]
