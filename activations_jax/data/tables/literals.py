"""How people write numbers, dates and missing values."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import pandas as pd

from activations_jax.data.source import Kind

MISSING = frozenset(("", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"))
MISSING_NUMBER = MISSING | {"none", "nat", "-", "--", "–", "—", "."}  # among categories, these are values
_INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))
# Currency and percent signs, spaces around them, and spaces or apostrophes between thousands.
_DECORATION = re.compile(r"[$€£¥%]|(?<!\d)\s|\s(?!\d)|(?<=\d)[ '’](?=\d{3}\b)")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{group}\d{{2,3}})*\{group}\d{{3}}|\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Each has a year: pandas would fill a missing one in, and take a code such as 3-5 for a date.
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d|(?<=\d\d\.\d\d\.)\d\d)\b")
_SHORT_YEAR = re.compile(rf"(?i)(\d\d?[- ]{_MONTH}[- ])(\d\d)\b")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/]((?:19|20)\d\d)$")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])$")
_WITH_YEAR = re.compile(
    rf"(?i)\d{{4}}[-/]\d\d?(\D|$)|\d{{4}}\.\d\d?\.\d|\d{{8}}(T|$)|(?=.*\d{{4}}).*{_MONTH}"
)
CLOCK = re.compile(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$")
TIME_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:(?:date|unix)?time(?:stamp|step)?|date|year|yr|quarter|month|week|day"
    r"|hour|minute|seconds?|elapsed|step|period|tick|epoch)(?![a-z])|^ts?$|_at$"
)


def number(text: str, mark: str) -> float | None:
    """The value of `text` where `mark` is the decimal mark."""
    if (word := text.strip().lower()) in _INFINITIES:
        return float(word)
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    if bare.startswith("(") and bare.endswith(")"):  # an accountant's minus
        bare = "-" + bare[1:-1]
    if not _NUMBER[mark].fullmatch(bare):
        return None
    value = float(bare.replace("," if mark == "." else ".", "").replace(",", "."))
    return value / 100 if "%" in text else value


def decimal_mark(texts: Iterable[str]) -> str | None:
    """From the first value that can be read in only one way, as 1,5 can and 1,500 cannot."""
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in _NUMBER if number(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def is_value(text: str) -> bool:
    """Whether this is written as a number or a date, and so not as a name."""
    return any(number(text, mark) is not None for mark in _NUMBER) or bool(_dated(text, "day first"))


def date_order(texts: Iterable[str]) -> tuple[Kind, str | None]:
    """Which of day and month comes first, or else "date" and any text that could have it either way."""
    unclear = None
    for text in texts:
        if match := _YEAR_LAST.match(text.strip()):
            if int(match[1]) > 12 or int(match[3]) > 12:
                return "day first" if int(match[1]) > 12 else "month first", None
            unclear = unclear or (text if int(match[1]) != int(match[3]) else None)
    # Nobody puts the month first in 01.02.2024.
    return ("day first", None) if unclear and unclear.count(".") == 2 else ("date", unclear)


def days(texts: Collection[str], order: str) -> dict[str, float]:
    """The days since 1970 of each text that is a date or a time of day."""
    dated = {text: full for text in texts if (full := _dated(text, order))}
    times = pd.to_datetime(list(dated.values()), format="mixed", utc=True, errors="coerce")
    since_1970 = (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    return {text: value for text, value in zip(dated, since_1970.tolist(), strict=True) if not pd.isna(value)}


def _dated(text: str, order: str) -> str | None:
    """`text` with nothing left for pandas to guess, or None if it is not written as a date."""

    def year(digits: str) -> int:
        """As POSIX has it. pandas would count from today, and the data would change with the years."""
        return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 69 else 1900)

    # pandas knows only the machine's own zone by name.
    text = re.sub(r" [A-Z]{1,2}[SDE]T\b", "", text.strip())
    if match := _YEAR_LAST.match(text):
        day, month = (match[1], match[3]) if order == "day first" else (match[3], match[1])
        return f"{year(match[4])}-{month:0>2}-{day:0>2}{text[match.end() :]}"
    if match := _SHORT_YEAR.match(text):
        return f"{match[1]}{year(match[2])}{text[match.end() :]}"
    if match := _MONTH_YEAR.match(text):
        return f"{match[2]}-{match[1]:0>2}"
    if match := _QUARTER.match(text):
        return f"{match[1]}-{3 * int(match[2]) - 2:02}"
    if CLOCK.match(text):
        return f"1970-01-01 {text}"
    return text if len(text) < 50 and _WITH_YEAR.match(text) else None
