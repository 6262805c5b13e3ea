"""A table of text as LaTeX that needs no package, with its numbers aligned and its caption."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from string import Template
from typing import NamedTuple

from activations_jax.report.latex_text import escape

_NUMBER = r"<?[-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+−]?\d+)?%?"
_CELL = re.compile(rf"({_NUMBER})(?: \[({_NUMBER}), ({_NUMBER})\])?(?: (.+))?", re.ASCII)
_LONGEST_CAPTION = 1500  # characters. LaTeX first sets it on one line, which cannot pass 5.7 metres

_FILE = Template(r"""% Needs no package. On its own, \input makes a float with a caption.
% Inside a float or a box of yours, it gives the table with the caption's text as a note.
\begingroup
\def\ajcaption{$caption}%
\def\ajnote{$note}%
\def\ajtabular{\footnotesize\setlength{\tabcolsep}{3.5pt}%
$tabular}%
\def\ajfitted{\sbox0{\ajtabular}%
  \ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\ajtabular}}\fi\fi\usebox0}%
\ifnum0\ifcsname @captype\endcsname1\fi\ifinner1\fi=0
  \sbox0{\ajtabular}\edef\ajfloat{table\ifdim\wd0>\columnwidth*\fi}%
  \begin{\ajfloat}
    \caption{\ajcaption}\smallskip
    {\centering\ajfitted\par}{\footnotesize\ajnote\par}
  \end{\ajfloat}%
\else
  \parbox{\linewidth}{{\centering\ajfitted\par}\smallskip\footnotesize\ajcaption\ \ajnote}%
\fi
\endgroup
""")


class _Column(NamedTuple):
    """One column of text, as one or more of the tabular's."""

    alignments: list[str]
    cells: list[str]  # the heading first


def latex_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "", cautions: Sequence[str] = ()
) -> str:
    """Every cell is plain text, and the first column has names.

    In the others, a cell such as `−0.5`, `−0.5 [−1.25, +0.25]` or `−0.5 [−1.25, +0.25] worse` lines up with
    those above it: each number at its decimal point, and the words after them at their start.
    """
    names, *others = ([" ".join(cell.split()) for cell in each] for each in zip(header, *rows, strict=True))
    columns = [_of_text(names), *map(_of_numbers, others)]
    # After a row's end, [ and * would be read as its arguments.
    heading, *body = (
        re.sub(r"^(?=[\[*])", "{}", " & ".join(cells)) + r" \\"
        for cells in zip(*(column.cells for column in columns), strict=True)
    )
    layout = " ".join("@{~}".join(column.alignments) for column in columns)
    rule = r"\hline\noalign{\smallskip}"
    tabular = [rf"\begin{{tabular}}{{{layout}}}", rule, heading, rule, *body, r"\hline", r"\end{tabular}"]
    words = [escape(word) for text in (caption, *cautions) for word in text.split()]
    shown = bisect.bisect(list(itertools.accumulate(len(word) + 1 for word in words)), _LONGEST_CAPTION)
    return _FILE.substitute(
        caption=" ".join(words[:shown]), note=" ".join(words[shown:]), tabular="\n".join(tabular)
    )


def _of_text(cells: list[str]) -> _Column:
    return _Column(["l"], list(map(escape, cells)))


def _of_numbers(cells: list[str]) -> _Column:
    found = [None, *map(_CELL.fullmatch, cells[1:])]
    if not any(found):
        return _of_text(cells)
    values, lows, highs, words = zip(
        *(match.groups("") if match else ("",) * 4 for match in found), strict=True
    )
    intervals = [
        low and f"[{low}, {high}]" for low, high in zip(_aligned(lows), _aligned(highs), strict=True)
    ]
    parts = [("c", _aligned(values)), ("c", intervals), ("l", list(map(escape, words)))]
    parts = [(alignment, texts) for alignment, texts in parts if any(texts)]

    def written(row: int) -> str:
        if found[row] or not cells[row]:
            return " & ".join(texts[row] for _, texts in parts)
        text = escape(cells[row])
        return rf"\multicolumn{{{len(parts)}}}{{c}}{{{text}}}" if len(parts) > 1 else text

    return _Column([alignment for alignment, _ in parts], list(map(written, range(len(cells)))))


def _aligned(numbers: Sequence[str]) -> list[str]:
    """Each is padded to the same width on either side of its decimal point."""
    halves = [re.split(r"(?=[.e%]|$)", number.replace("-", "−"), maxsplit=1) for number in numbers]
    before, after = (_paddings(side) for side in zip(*halves, strict=True))
    return [
        whole and left + _number(whole + fraction) + right
        for (whole, fraction), left, right in zip(halves, before, after, strict=True)
    ]


def _paddings(texts: Sequence[str]) -> list[str]:
    # All digits have one width, and so have the signs.
    counts = [Counter(re.sub(r"\d", "0", re.sub("[−<]", "+", text))) for text in texts]
    widest = Counter[str]()
    for count in counts:
        widest |= count
    lacking = ("".join((widest - count).elements()) for count in counts)
    return [each and rf"\phantom{{{_number(each)}}}" for each in lacking]


def _number(text: str) -> str:
    return escape(text).replace("+", "$+$")
