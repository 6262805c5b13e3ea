"""Claims and sections, as the text of docs/results.md."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from experiments.claims.rule import FAILS, HOLDS, UNDECIDED, Estimate, level, limits, outcomes, verdict
from experiments.markdown import table

MOST_SHOWN = 3  # parts of a claim
VERDICTS = {HOLDS: "**Holds**", UNDECIDED: "Undecided", FAILS: "**Fails**"}


class Claim(NamedTuple):
    claim: str
    ours: str
    verdict: str


class Section(NamedTuple):
    title: str
    text: str


def claim(
    text: str, found: Estimate | Mapping[str, Estimate], *, above: float = -math.inf, below: float = math.inf
) -> Claim:
    """That an estimate, or each of several, lies between the bounds."""
    named = {"": found} if isinstance(found, Estimate) else found
    parts = list(named.values())
    each = outcomes(parts, above, below)
    shown = [f"{name} {part.text(level(parts))}".strip() for name, part in named.items()]
    if len(parts) > MOST_SHOWN:
        room = [min(part.value - above, below - part.value) for part in parts]
        order = (FAILS, UNDECIDED, HOLDS)
        _, _, weakest = min(zip(map(order.index, each), room, shown, strict=True))
        shown = [f"{each.count(HOLDS)}/{each.count(UNDECIDED)}/{each.count(FAILS)}", weakest]
    return Claim(text, "; ".join(shown), ", ".join([VERDICTS[verdict(each)], *limits(parts)]))


def section(title: str, *blocks: str | Iterable[Claim]) -> Section:
    """Of paragraphs and tables of claims."""
    header = ["Claim", "Ours", "Verdict"]
    return Section(
        title, "\n\n".join(each if isinstance(each, str) else table(header, each) for each in blocks)
    )
