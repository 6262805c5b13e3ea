"""Printing mathematics to a stream that lacks its characters, as a file redirected on Windows does."""

import codecs
import io
import sys
import unicodedata

_SPELLED = {
    "−": "-", "–": "-", "·": "*", "×": "x", "±": "+/-", "≤": "<=", "≥": ">=", "≠": "!=",
    "√": "sqrt", "∞": "inf", "′": "'", "″": "''", "…": "...",
}  # fmt: skip
_RAISED_OR_LOWERED = {"<super>": "^", "<sub>": "_"}


def spell_out_what_cannot_be_printed() -> None:
    codecs.register_error("spell_out", _replacement)
    for stream in (sys.stdout, sys.stderr):
        # UTF-8 lacks nothing, and its handler is the one that prints undecodable file names.
        if isinstance(stream, io.TextIOWrapper) and codecs.lookup(stream.encoding).name != "utf-8":
            stream.reconfigure(errors="spell_out")


def _replacement(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


def _spelled(character: str) -> str:
    if mark := _RAISED_OR_LOWERED.get(unicodedata.decomposition(character).partition(" ")[0]):
        return mark + "".join(map(_spelled, unicodedata.normalize("NFKC", character)))
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        letter = name.split()[-1]
        return letter.title() if character.isupper() else letter.lower()
    return _SPELLED.get(character) or character.encode("ascii", "backslashreplace").decode()
