"""A column's text as numbers or categories, however a spreadsheet wrote them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from activations_jax.data.tables.sheet import Sheet
from activations_jax.errors import UsageError

_MISSING = frozenset(("", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"))
_MISSING_NUMBER = _MISSING | {"none", "-", "--", "–", "—", "."}  # among categories, these are values
# Currency and percent signs, spaces around them, and spaces or apostrophes between thousands.
_DECORATION = re.compile(r"[$€£¥%]|(?<!\d)\s|\s(?!\d)|(?<=\d)[ '’](?=\d{3}\b)")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{group}\d{{2,3}})*\{group}\d{{3}}|\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_FEW_VALUES = 20
_LIMIT = float(np.finfo(np.float32).max)


def parse(
    sheet: Sheet, names: Iterable[str], numeric: dict[str, bool] | None = None
) -> dict[str, np.ndarray]:
    """Each column as float64 (missing: NaN) or as text (missing: ""). `numeric` says which, where known."""
    marks = {name: _decimal_mark(sheet.cells[name]) for name in names}
    in_use = set(marks.values()) - {None}
    usual_mark = in_use.pop() if len(in_use) == 1 else None
    columns = {}
    for name in marks:
        known, mark = numeric[name] if numeric else None, marks[name] or usual_mark
        has_points = mark == "." or (mark is None and sheet.separator != ";")
        if known is not False and has_points and (plain := _plain_numbers(sheet.cells[name])) is not None:
            columns[name] = plain
            continue
        counts = Counter(sheet.cells[name])
        values = None if known is False else _numbers(sheet, name, counts, mark, bool(known))
        if values is None:
            texts = _categories(counts)
            columns[name] = np.array([texts[text] for text in sheet.cells[name]], object)
        else:
            columns[name] = np.array([values.get(text, np.nan) for text in sheet.cells[name]])
    return columns


def _categories(texts: Iterable[str]) -> dict[str, str]:
    stripped = {text: text.strip() for text in texts}
    lengths = {len(text) for text in stripped.values() if text.lower() not in _MISSING}
    missing = _MISSING - {"na"} if lengths == {2} else _MISSING  # beside EU and AS, NA is a code too
    return {text: "" if value.lower() in missing else value for text, value in stripped.items()}


def _decimal_mark(texts: Iterable[str]) -> str | None:
    """From the first value that can be read in only one way, as 1,5 can and 1,500 cannot."""
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in _NUMBER if _number(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def _numbers(
    sheet: Sheet, name: str, counts: Counter[str], mark: str | None, required: bool
) -> dict[str, float] | None:
    """The value of each text, or None for a column of categories."""

    def refuse(text: str, problem: str) -> UsageError:
        where = sheet.where(sheet.cells[name].index(text))
        return UsageError(f"{where}: {text.strip()!r} in column {name!r} {problem}")

    present = [text for text in counts if text.strip().lower() not in _MISSING_NUMBER]
    values = {text: value for text in present if (value := _number(text, mark or ".")) is not None}
    if words := [text for text in present if text not in values]:
        # Codes such as 1, 2 and 3+ are categories. One odd cell, or a word among measurements, is a slip.
        mostly_numbers = sum(counts[text] for text in values) > sum(counts[text] for text in words)
        slip = len(values) > _FEW_VALUES or any(counts[text] == 1 for text in words)
        if not required and not (mostly_numbers and slip):
            return None
        odd = min(words, key=counts.__getitem__)
        raise refuse(odd, "is not a number. Correct it, empty the cell, or add the column to data.ignore.")
    # Spreadsheets write semicolons where 1.234 is a thousand and more, and quote such a number as "1,234".
    doubtful = ",." if sheet.separator == ";" else ","
    if mark is None and (
        unclear := next((text for text in values if any(sign in text for sign in doubtful)), None)
    ):
        raise refuse(
            unclear,
            "could have a decimal mark or a thousands separator. "
            "Save the file comma-separated, with decimal points and without thousands separators.",
        )
    if too_large := next((text for text, value in values.items() if not abs(value) <= _LIMIT), None):
        raise refuse(too_large, "is not a finite 32-bit number. Correct it, or empty the cell.")
    return values


def _plain_numbers(texts: list[str]) -> np.ndarray | None:
    """The usual column, several times faster than `_numbers`. None leaves the column to that."""
    if "_" in "".join(texts):  # float("1_2") is 12
        return None
    try:
        values = np.array(["nan" if text.lower() in _MISSING_NUMBER else text for text in texts], float)
    except ValueError:
        return None
    return None if (np.abs(values) > _LIMIT).any() else values


def _number(text: str, mark: str) -> float | None:
    if text.strip().lower().lstrip("+-") in ("inf", "infinity"):
        return float(text)
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    if bare.startswith("(") and bare.endswith(")"):  # an accountant's minus
        bare = "-" + bare[1:-1]
    if not _NUMBER[mark].fullmatch(bare):
        return None
    value = float(bare.replace("," if mark == "." else ".", "").replace(",", "."))
    return value / 100 if "%" in text else value
