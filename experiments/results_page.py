"""Writes docs/results.md and its figures. Run: python -m experiments.results_page"""

from pathlib import Path

from activations_jax.report.style import save
from experiments.claims import TOPICS
from experiments.claims.wording import Section
from experiments.markdown import table

DOCS = Path(__file__).parent.parent / "docs"

OPENING = """\
# Results

Published claims about activation functions, each set against our own runs on real data, whether or not
they agree. `python -m experiments.results_page` writes this page from the files in `experiments/results/`.

{contents}

- Every study was cut to fit two CPU cores, described in [Speed](speed.md), and each row says to what. A
  verdict holds for that size. **No run used a GPU.**
- Accuracies are in percent and differences in points. They are on the test split unless stated, with each
  activation at its best rate on validation. † marks a best rate at the edge of those tried.
- **Only the ResNet with a tuned start has the default [tuning](tuning.md).** The other studies try their
  listed rates at a fixed start scale, so a poor result there may be one of that start.
- Brackets are 95% intervals. Those of test scores [cover the seeds and the test examples](statistics.md).
  Others are t intervals over seeds, or Wilson's for a share of them. A table's verdicts allow for its
  number of comparisons, so an interval that excludes zero may be inconclusive.
- **Yes** and **No** follow from the intervals, by the rule beside each claim in `experiments/claims/`.
  Where a source gives no figure, the threshold in the claim is ours. Only the two papers have a protocol
  to be smaller than.
- Run a row's command in a clone. It downloads the data, or takes `--data=FOLDER` with `mnist/`,
  `fashion_mnist/` and `cifar10/` inside, and replaces that study's files in `experiments/results/`.
  Training magnifies rounding, so another processor gives slightly different figures.

MNIST is by LeCun, Cortes and Burges; Fashion-MNIST by Xiao, Rasul and Vollgraf; CIFAR-10 by Krizhevsky,
Nair and Hinton."""


def written(section: Section) -> str:
    rows = [[*claim[:-1], f"`python -m experiments.reproduce {claim.studies}`"] for claim in section.claims]
    claims = table(["Claim", "Published", "Ours", "Holds?", "Protocol", "Command"], rows) if rows else ""
    return "\n\n".join(filter(None, [f"## {section.title}", section.introduction, claims, section.details]))


def page() -> str:
    sections = [topic.section() for topic in TOPICS]
    anchors = ("".join(filter(lambda c: c.isalnum() or c in " -", each.title.lower())) for each in sections)
    contents = " · ".join(
        f"[{each.title}](#{anchor.replace(' ', '-')})" for each, anchor in zip(sections, anchors, strict=True)
    )
    return "\n\n".join([OPENING.format(contents=contents), *map(written, sections)]) + "\n"


if __name__ == "__main__":
    (DOCS / "results.md").write_text(page(), encoding="utf-8")
    for topic in TOPICS:
        if hasattr(topic, "figure"):
            save(topic.figure(), DOCS / "images" / f"{topic.__name__.rpartition('.')[2]}.png")
