"""A table of text as the terminal, Markdown and LaTeX want it. Every cell stays text."""

import re
import textwrap
import unicodedata
from dataclasses import dataclass

MINUS = "−"

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a row's end, [ and * would be read as arguments. Two hyphens would join into a dash.
    **{character: f"{{{character}}}" for character in "[*-`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    MINUS: "$-$",
    # Parameters are often Greek, which pdflatex knows only as mathematics.
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    footnotes: tuple[str, ...] = ()  # these are part of the table, wherever it goes

    def _lines(self) -> list[list[str]]:
        return [[" ".join(cell.split()) for cell in row] for row in (self.header, *self.rows)]

    def text(self) -> str:
        # Not every console can encode a real minus sign.
        lines = [[cell.replace(MINUS, "-") for cell in row] for row in self._lines()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        rows = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in lines)
        return "\n".join([*rows, *map(wrap, self.footnotes)])

    def markdown(self) -> str:
        header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in self._lines())
        below = (line for text in (*self.footnotes, self.caption) for line in ("", _markdown(text)))
        return "\n".join([header, "|" + "---|" * len(self.header), *rows, *below, ""])

    def latex(self) -> str:
        """A tabular that needs no package, to be input into a table environment."""
        escapes = str.maketrans(_LATEX)
        header, *rows = (
            " & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in self._lines()
        )
        comment = f"% {' '.join(self.caption.split())}"
        begin = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        across = rf"\multicolumn{{{len(self.header)}}}{{p{{0.9\linewidth}}}}"
        footnotes = (
            rf"{across}{{\footnotesize {' '.join(each.split()).translate(escapes)}}} \\"
            for each in self.footnotes
        )
        return "\n".join(
            [comment, begin, r"\hline", header, r"\hline", *rows, r"\hline", *footnotes, r"\end{tabular}", ""]
        )


def wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def _markdown(text: str) -> str:
    # A bracket makes a link only if a parenthesis follows it, so intervals stay readable in the source.
    return re.sub(r"[\\`*_<>|&$~]|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))
