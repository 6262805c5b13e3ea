"""A column's text as numbers, dates or categories, however a spreadsheet wrote them."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from activations_jax.data.source import Kind, Values
from activations_jax.data.tables import literals
from activations_jax.data.tables.literals import MISSING, MISSING_NUMBER
from activations_jax.data.tables.sheet import Sheet
from activations_jax.errors import UsageError

_FEW_VALUES = 20
_HOURS = 24  # no more times of day than this are slots in a timetable
_LIMIT = float(np.finfo(np.float32).max)
_COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")


def parse(sheet: Sheet, kinds: dict[str, Kind | None], target: str = "") -> dict[str, Values]:
    """Each column in `kinds`, as its kind where that is known. Dates in the `target` are labels."""
    marks = {name: literals.decimal_mark(sheet.cells[name]) for name in kinds}
    in_use = set(marks.values()) - {None}
    usual_mark = in_use.pop() if len(in_use) == 1 else None
    return {
        name: _column(sheet, name, kind, marks[name] or usual_mark, name != target)
        for name, kind in kinds.items()
    }


def glance(sheet: Sheet, name: str) -> Values:
    """A column that is no feature, as far as it can be read. Nothing in it is refused."""
    with contextlib.suppress(UsageError):
        return parse(sheet, {name: None})[name]
    texts = dict.fromkeys(sheet.cells[name])
    dates = literals.days(texts, literals.date_order(texts)[0])
    if 2 * len(dates) > len(texts):
        return Values(np.array([dates.get(text, np.nan) for text in sheet.cells[name]]), "date")
    return parse(sheet, {name: "category"})[name]


def _column(sheet: Sheet, name: str, kind: Kind | None, mark: str | None, may_be_dates: bool) -> Values:
    texts = sheet.cells[name]
    if kind is None and may_be_dates and literals.TIME_NAME.search(name) and _are_compact_dates(texts):
        kind = "date"
    has_points = mark == "." or (mark is None and sheet.separator != ";")
    if kind in (None, "number") and has_points and (plain := _plain_numbers(texts)) is not None:
        return Values(plain, "number")
    counts = Counter(text for text in texts if text.strip().lower() not in MISSING_NUMBER)
    values = None
    if kind in (None, "number"):
        values = _numbers(sheet, name, counts, mark, required=bool(kind))
        kind = None if values is None else "number"
    if may_be_dates and kind not in ("number", "category", "code"):
        values, kind = _dates(sheet, name, counts, kind)
    if values is not None and kind:
        return Values(np.array([values.get(text, np.nan) for text in texts]), kind)
    categories = _categories(set(texts))
    if kind == "code":
        categories = {text: _code(value, mark or ".") for text, value in categories.items()}
    return Values(np.array([categories[text] for text in texts], object), kind or "category")


def _categories(texts: Iterable[str]) -> dict[str, str]:
    stripped = {text: text.strip() for text in texts}
    lengths = {len(text) for text in stripped.values() if text.lower() not in MISSING}
    missing = MISSING - {"na"} if lengths == {2} else MISSING  # beside EU and AS, NA is a code too
    return {text: "" if value.lower() in missing else value for text, value in stripped.items()}


def _code(text: str, mark: str) -> str:
    """The same for 7, 07 and 7.0, and for a date with and without its midnight, as pandas may return them."""
    whole = re.fullmatch(rf"0*(\d+)(\{mark}0*)?", text)
    return whole[1] if whole else text.removesuffix(" 00:00:00")


def _numbers(
    sheet: Sheet, name: str, counts: Counter[str], mark: str | None, required: bool
) -> dict[str, float] | None:
    """The value of each text, or None for a column of something else."""
    values = {text: value for text in counts if (value := literals.number(text, mark or ".")) is not None}
    if not _are_all_read(sheet, name, counts, values, required, "a number"):
        return None
    # Spreadsheets write semicolons where 1.234 is a thousand and more, and quote such a number as "1,234".
    doubtful = ",." if sheet.separator == ";" else ","
    if mark is None and (
        unclear := next((text for text in values if any(sign in text for sign in doubtful)), None)
    ):
        raise sheet.refusal(
            name,
            unclear,
            "could have a decimal mark or a thousands separator. "
            "Save the file comma-separated, with decimal points and without thousands separators.",
        )
    if too_large := next((text for text, value in values.items() if not abs(value) <= _LIMIT), None):
        raise sheet.refusal(name, too_large, "is not a finite 32-bit number. Correct it, or empty the cell.")
    return values


def _dates(
    sheet: Sheet, name: str, counts: Counter[str], known: Kind | None
) -> tuple[dict[str, float] | None, Kind | None]:
    """The days since 1970 of each text and the way to read them, or None for a column of categories."""
    if not known and len(counts) <= _HOURS and all(literals.CLOCK.match(text.strip()) for text in counts):
        return None, None
    order, unclear = literals.date_order(counts)
    if known and order == "date" and known != "date":  # a row or two to predict may not show the order
        order, unclear = known, None
    values = literals.days(counts, order)
    if not _are_all_read(sheet, name, counts, values, bool(known), "a date"):
        return None, None
    if unclear:
        raise sheet.refusal(
            name, unclear, "could have the day or the month first. Write the dates as 2024-12-31."
        )
    return values, order


def _are_all_read(
    sheet: Sheet, name: str, counts: Counter[str], read: Collection[str], required: bool, what: str
) -> bool:
    """Codes such as 1, 2 and 3+ are categories. One odd cell, or a word among measurements, is a slip."""
    words = [text for text in counts if text not in read]
    mostly_read = sum(counts[text] for text in read) > sum(counts[text] for text in words)
    slip = len(read) > _FEW_VALUES or any(counts[text] == 1 for text in words)
    if words and (required or (mostly_read and slip)):
        raise sheet.refusal(
            name,
            min(words, key=counts.__getitem__),
            f"is not {what}. Correct it, empty the cell, "
            "or put the column in data.categorical or data.ignore.",
        )
    return not words


def _are_compact_dates(texts: list[str]) -> bool:
    return any(texts) and all(
        _COMPACT_DATE.fullmatch(text.strip()) or text.strip().lower() in MISSING_NUMBER for text in texts
    )


def _plain_numbers(texts: list[str]) -> np.ndarray | None:
    """The usual column, several times faster than `_numbers`. None leaves the column to that."""
    if "_" in "".join(texts):  # float("1_2") is 12
        return None
    try:
        values = np.array(["nan" if text.lower() in MISSING_NUMBER else text for text in texts], float)
    except ValueError:
        return None
    return None if (np.abs(values) > _LIMIT).any() else values
