"""The ranking and the gaps of Sharma (arXiv 2211.06878), under its optimisers and initialiser."""

import pandas as pd

import activations_jax as aj
from activations_jax.report.numbers import number
from activations_jax.report.published_gaps import gaps_table, published_gaps
from activations_jax.tasks.metrics import ACCURACY
from experiments.claims.evidence import info, kept
from experiments.claims.wording import Claim, Section, difference, holds, smaller
from experiments.markdown import table

STUDIES = {f"paper-{data}": aj.load_config(f"paper_{data}:cpu") for data in ("mnist", "cifar10")}
NAMES = {"relu": "ReLU", "gcu": "GCU", "prelu(alpha=learn(0,per='element'))": "PReLU", "mish": "Mish"}
SOURCES = {"paper-mnist": "MNIST", "paper-cifar10": "CIFAR-10"}


def ranking(accuracies: pd.Series) -> str:
    return " > ".join(" = ".join(tied.index) for _, tied in reversed(list(accuracies.groupby(accuracies))))


def section() -> Section:
    claims, details = [], []
    for study, data in SOURCES.items():
        named = kept(study).replace({"activation": NAMES})
        published = {NAMES[spec]: accuracy for spec, accuracy in info(study)["config"]["published"].items()}
        gaps = published_gaps(named, published, "ReLU")
        rows, protocol = (gaps.set_index("activation"), smaller(study))
        for name, row in rows.iloc[1:].iterrows():
            verdict = "Compatible" if row["judgement"] == "compatible" else f"**No**, {row['judgement']}"
            gap = number(row["published_gap"], ACCURACY, "+")
            claims.append(Claim(f"{data}: {name} minus ReLU", gap, difference(row), verdict, protocol, study))
        others = published_gaps(named, published, "GCU").query("activation != 'GCU'")["verdict"]
        last = holds((others == "better").all(), (others == "worse").any())
        orders = ranking(rows["published"]), ranking(rows["mean"].round(6))
        claims.append(Claim(f"{data}: GCU ranks last", *orders, last, protocol, study))
        shown = gaps_table(gaps)
        details.append(table([data, *shown.header[1:]], shown.rows))
    return Section("The paper", INTRODUCTION, claims, "\n\n".join(details))


INTRODUCTION = """\
Sharma (arXiv 2211.06878) trains AlexNet once with each activation in its convolutions. The figures here
are validation accuracies, with intervals over seeds alone. The paper's "test accuracy", 0.98 on CIFAR-10
at a loss of 0.07, can only be training accuracy.

**The full protocol, `paper_mnist` and `paper_cifar10`, has not been run.** It needs a GPU: one of the
twelve CIFAR-10 runs would take about 18 hours on two cores. These are the `:cpu` presets. They keep the
data, optimiser, rate, batch and initialiser, for 3 epochs in place of 40 and 50, in the small AlexNet at
width 0.125. So only the ranking and the gaps can be judged. The paper lists no layers, so [even its full
networks are an inference](models.md#built-in)."""
