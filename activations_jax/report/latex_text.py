"""Any text as ASCII that pdflatex prints as it stands, without a package."""

import re
import unicodedata

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATHEMATICS = {
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    **{letter: f"\\{_GREEK[letter.lower()].capitalize()}" for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"},
    "ο": "o", "ς": r"\varsigma", "−": "-", "<": "<", ">": ">", "|": "|", "\\": r"\backslash",
    "×": r"\times", "·": r"\cdot", "⋅": r"\cdot", "÷": r"\div", "±": r"\pm", "√": r"\surd", "∞": r"\infty",
    "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∂": r"\partial", "∇": r"\nabla",
    "∘": r"\circ", "⊙": r"\odot", "°": r"{}^\circ", "′": "{}'", "•": r"\bullet", "†": r"\dagger",
    "↑": r"\uparrow", "↓": r"\downarrow", "→": r"\rightarrow", "←": r"\leftarrow",
    "▲": r"\bigtriangleup", "▼": r"\bigtriangledown",
}  # fmt: skip
_TEXT = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    # Greek capitals that TeX leaves to their Latin twins.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
    "$": r"{\char36}",  # \$ would come from a bitmap font, which publishers refuse
    "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}", "`": "{`}",
    "–": r"\textendash{}", "—": r"\textemdash{}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}",
    "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "⁄": "/",
}  # fmt: skip
# By combining character: the accent in text, and in mathematics.
_ACCENTS = {
    "\u0300": ("`", "grave"), "\u0301": ("'", "acute"), "\u0302": ("^", "hat"), "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"), "\u0306": ("u", "breve"), "\u0307": (".", "dot"), "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"), "\u030c": ("v", "check"), "\u030b": ("H", ""), "\u0327": ("c", ""),
}  # fmt: skip


def escape(text: str) -> str:
    """On one line. A character that LaTeX's own fonts lack is given by its code, as [U+4E2D]."""
    written = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"([-,])(?=\1)", r"\1{}", written)  # two of these would join into another sign


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATHEMATICS:
        return f"${_MATHEMATICS[character]}$"
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if len(marks) == 1 and marks[0] in _ACCENTS:
        in_text, in_mathematics = _ACCENTS[marks[0]]
        if letter in _MATHEMATICS and in_mathematics:
            return f"$\\{in_mathematics}{{{_MATHEMATICS[letter]}}}$"
        if (latin := _TEXT.get(letter, letter)).isascii() and latin.isalpha():
            return f"\\{in_text}{{{latin}}}"
    if (simpler := unicodedata.normalize("NFKC", character)) != character:
        raised = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
        command = raised.get(unicodedata.decomposition(character).partition(" ")[0], "")
        return f"{command}{{{''.join(map(_character, simpler))}}}"
    return f"[U+{ord(character):04X}]"
