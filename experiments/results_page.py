"""Writes docs/results.md and its figures. Run: python -m experiments.results_page"""

from pathlib import Path

from activations_jax.report.style import save
from experiments.claims import TOPICS, findings

DOCS = Path(__file__).parent.parent / "docs"

METHOD = """\
## The rule, and the command

A claim is a range for a figure; where its source gives none, the range is ours. It **holds** if the 95%
[interval](statistics.md) lies inside, **fails** if it lies outside, and is otherwise undecided. A claim
with several parts needs them all, with Bonferroni's wider intervals. Over three parts, a row counts those
that hold/are undecided/fail, and shows the weakest. Accuracies are test percentages, and differences are
in points.

Studies are [tuned](tuning.md) on five seeds unless stated. A verdict names any limit: *untuned* is one
rate, *fixed start* an untuned start scale, *tuning cut short* a best trial with an untried side, and
*unsuited* a function that [cannot suit](equations.md#activations-that-cannot-suit) an equation. All were
sized for two CPU cores, and hold for that size. **No run used a GPU.**

```bash
python -m experiments.reproduce NAME    # a name from below; --data=FOLDER works offline
python -m experiments.results_page      # writes this page from experiments/results/
```

Training magnifies rounding, so another processor gives slightly different figures."""

CREDITS = """\
MNIST is by LeCun, Cortes and Burges; CIFAR-10 by Krizhevsky, Nair and Hinton; Tiny Shakespeare is from
Karpathy's char-rnn."""


def page() -> str:
    first, *others = (
        f"## {each.title}\n\n{each.text}" for each in (topic.page_section() for topic in TOPICS)
    )
    opening = "\n".join(f"- {line}" for line in findings.lines())
    return "\n\n".join(["# Results", opening, first, METHOD, *others, CREDITS]) + "\n"


if __name__ == "__main__":
    (DOCS / "results.md").write_text(page(), encoding="utf-8")
    for topic in TOPICS:
        if hasattr(topic, "figure"):
            save(topic.figure(), DOCS / "images" / f"{topic.__name__.rpartition('.')[2]}.png")
