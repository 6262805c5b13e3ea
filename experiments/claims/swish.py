"""Swish, with a fixed and a learned beta, against six baselines in three networks on three data sets."""

import pandas as pd

from experiments.claims.evidence import at_given_rates, runs, versus
from experiments.claims.wording import Claim, Section, holds, interval, percent, size
from experiments.markdown import table

FIXED, LEARNED = "silu", "swish"
BASELINES = ("relu", "leaky_relu", "prelu", "softplus", "elu", "selu")
COMMON = {
    "activations": (FIXED, LEARNED, *BASELINES),
    "seeds": 4,
    "data.train_size": 8000,
    "data.validation_size": 1000,
    "optimizer.schedule": "cosine",
    "optimizer.warmup": 0.1,
    "train.epochs": 2,
    "train.diagnostics": False,
}
NETWORKS = {
    "mlp": {
        "model.hidden": (64,) * 4,
        "optimizer.learning_rates": (1e-3, 3e-3, 1e-2),
        "optimizer.tuning_seeds": 2,
        "train.epochs": 6,
    },
    "alexnet": {"model.width": 0.125, "model.norm": "batch", "optimizer.learning_rates": 2e-3},
    "resnet": {"model.width": 0.25, "optimizer.learning_rates": 2e-2},
}
STUDIES = {
    f"swish-{model}-{data}": at_given_rates(None, COMMON | {"model.name": model, "data.name": data} | keys)
    for model, keys in NETWORKS.items()
    for data in ("mnist", "fashion_mnist", "cifar10")
}


def tally(rows: pd.DataFrame) -> str:
    """Swish's verdicts and its mean lead, from the rows of another activation against it."""
    counts = (str((rows["verdict"] == verdict).sum()) for verdict in ("worse", "inconclusive", "better"))
    return f"{' / '.join(counts)}; {percent(interval(-rows['difference']), '+')}"


def section() -> Section:
    tables = {study.removeprefix("swish-"): runs(study) for study in STUDIES}
    against = {
        swish: pd.concat({setting: versus(table, swish) for setting, table in tables.items()}).swaplevel()
        for swish in (FIXED, LEARNED)
    }
    protocol, claims = f"Smaller: {size('swish-resnet-mnist')}; narrow nets", []
    for name in BASELINES:
        fixed, learned = (against[swish].loc[name] for swish in (FIXED, LEARNED))
        verdicts = set(fixed["verdict"]) | set(learned["verdict"])
        ours = f"Fixed {tally(fixed)}<br>Learned {tally(learned)}"
        verdict = holds("worse" in verdicts, "better" in verdicts)
        published = "+0.9 and +0.6 on ImageNet" if name == "relu" else "Not quoted"
        claims.append(Claim(f"Swish matches or beats `{name}`", published, ours, verdict, protocol, "swish"))
    fixed = against[LEARNED].loc[FIXED]
    _, low, high = interval(-fixed["difference"])
    claims.append(
        Claim(
            "A learned beta beats a fixed one",
            "No figure",
            tally(fixed),
            holds(low > 0, high < 0),
            protocol,
            "swish",
        )
    )

    order, summary = [FIXED, LEARNED, *BASELINES], against[FIXED]
    marks = summary["verdict"].map({"better": " ↑", "worse": " ↓"}).fillna("")
    cells = (summary["mean"].map(lambda mean: f"{100 * mean:.1f}") + marks).unstack(0)
    means = table(
        ["Test %", *(f"`{name}`" for name in order)], ([row, *cells.loc[row, order]] for row in tables)
    )
    key = "`silu` has beta fixed at 1, and `swish` learns it. An arrow is a verdict against `silu`."
    return Section("Swish", INTRODUCTION, claims, f"{means}\n\n{key}")


INTRODUCTION = """\
Ramachandran et al. (arXiv 1710.05941) count wins over nine large models. Our nine settings are far
smaller: an MLP of four layers of 64 (6 epochs, three rates), the small AlexNet at width 0.125 and
ResNet-20 at width 0.25 (both with batch norm, at one rate for all activations), each on three data sets
under Adam.

A cell counts the settings in which Swish was **better / inconclusive / worse**, then gives its mean lead
with a t interval over the nine. A claim fails if Swish, fixed or learned, is worse in any setting. It
holds if Swish is never worse and sometimes better, which is weak evidence where most settings are
inconclusive.

No mean lead can be told from zero. Runs this short reward a fast start, so they do not refute the paper's
results in deep networks trained to the end."""
