"""A table of text as the terminal, Markdown and LaTeX want it. Every cell stays text."""

import re
import textwrap
from dataclasses import dataclass

from activations_jax.report.latex import latex_table

MINUS = "−"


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
        return latex_table(self.header, self.rows, self.caption, self.footnotes)


def wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def _markdown(text: str) -> str:
    # A bracket makes a link only if a parenthesis follows it, so intervals stay readable in the source.
    return re.sub(r"[\\`*_<>|&$~]|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))
