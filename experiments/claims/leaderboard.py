"""The standard suite on the usual activations."""

import pandas as pd
from matplotlib.figure import Figure

from activations_jax.study.uncertainty import ALPHA, holm
from activations_jax.tasks import METRICS
from experiments.claims.evidence import summary
from experiments.claims.figures import score_board
from experiments.claims.jobs import GIVEN_RATES, Job
from experiments.claims.rule import Estimate, difference
from experiments.claims.wording import Section, section

NAMES = {
    "relu": "ReLU",
    "leaky_relu": "leaky ReLU",
    "prelu": "PReLU",
    "softplus": "softplus",
    "elu": "ELU",
    "selu": "SELU",
    "gelu": "GELU",
    "silu": "SiLU",
    "swish": "Swish",
    "mish": "Mish",
    "gcu": "GCU",
    "sine": "sine",
    "swiglu": "SwiGLU",
}
SETTINGS = {
    "shallow_mlp": "shallow MLP",
    "deep_mlp": "deep MLP",
    "alexnet": "AlexNet",
    "resnet": "ResNet",
    "photograph": "photograph",
    "burgers": "Burgers",
    "helmholtz": "Helmholtz",
}
EQUATIONS = ("burgers", "helmholtz")
# By the setting that was searched, the best formula and its name in print.
FOUND = {"text": ("x+sin(square(x))-x", "sin(x²)"), "helmholtz": ("square(sin(x))", "sin²(x)")}
FORMULAS = dict(FOUND.values())
WITH_FORMULAS = [each for each in SETTINGS if each not in ("alexnet", "resnet")]
BASELINES = ("relu", "gelu", "swish", "gcu", "sine")


def baseline_of(setting: str) -> str:
    """ReLU has no second derivative, so anything would beat it in an equation."""
    return "gelu" if setting in EQUATIONS else "relu"


# A job for each setting, so that each is kept as soon as it ends.
STUDIES = {
    f"leaderboard-{each}": Job("suite", {"activations": tuple(NAMES)}, baselines=BASELINES, setting=each)
    for each in SETTINGS
}
STUDIES |= {
    f"found-{each}": Job(
        "suite", {"activations": (baseline_of(each), *FORMULAS)}, baselines=(baseline_of(each),), setting=each
    )
    for each in WITH_FORMULAS
}
# SwiGLU does not learn in the deep MLP, and it and sin(x²) diverge in the ResNet. Are the settings to blame?
NORMED = {"activations": ("relu", "swiglu"), "model.norm": "layer"}
STUDIES["leaderboard-normed"] = Job("suite", NORMED, baselines=("relu",), setting="deep_mlp")
INSIDE_BLOCKS = GIVEN_RATES | {
    "activations": ("swiglu", FOUND["text"][0]),
    "seeds": 3,
    "model.conv_activation": ("relu", *("studied", "relu") * 9),
    "optimizer.learning_rates": 0.03,
}
STUDIES["leaderboard-inside"] = Job("suite", INSIDE_BLOCKS, baselines=("swiglu",), setting="resnet")


def minus_rival(setting: str, name: str, rival: str) -> Estimate:
    """One of the two is among the `BASELINES`."""
    study = f"leaderboard-{setting}"
    if rival in BASELINES:
        return difference(summary(study, rival).loc[name])
    return difference(summary(study, name).loc[rival]).times(-1)


def board() -> pd.DataFrame:
    """A row for each setting and activation, with a suite's correction over each activation's settings."""
    rows = pd.concat({each: _against_baseline(each) for each in SETTINGS}, names=["setting"]).reset_index()
    direction = rows["metric"].map(lambda name: METRICS[name].direction)
    tested = rows.dropna(subset="p_unadjusted").groupby("activation")["p_unadjusted"]
    rows["p_value"] = tested.transform(lambda own: holm(own.to_numpy(), len(own)))
    decided = (direction * rows["difference"] > 0).map({True: "better", False: "worse"})
    rows["verdict"] = decided.where(rows["p_value"] < ALPHA, "inconclusive").where(
        rows["p_value"].notna(), "baseline"
    )
    scores = (-direction * rows["mean"]).groupby(rows["setting"])
    is_whole = scores.transform("size") == len(NAMES | FORMULAS)
    return rows.assign(rank=scores.rank().where(is_whole), is_best=scores.rank("min") == 1)


def _against_baseline(setting: str) -> pd.DataFrame:
    tables = [summary(f"leaderboard-{setting}", baseline_of(setting))]
    if setting in WITH_FORMULAS:
        tables.append(summary(f"found-{setting}", baseline_of(setting)).loc[list(FORMULAS)])
    return pd.concat(tables)


def figure() -> Figure:
    return score_board(board().replace({"activation": NAMES | FORMULAS, "setting": SETTINGS}))


def page_section() -> Section:
    normed = 100 * summary("leaderboard-normed", "relu")["mean"]
    inside = 100 * summary("leaderboard-inside", "swiglu")["mean"]
    return section(
        "The leaderboard",
        "![Test scores of the activations in each setting](images/leaderboard.png)",
        PROTOCOL.format(**normed, inside=inside["swiglu"]),
    )


PROTOCOL = """\
`leaderboard` is [the standard suite](suites.md#the-standard-suite): tuned, on five seeds, and short,
which favours a fast start. **The text and the empty cells have not been run,**
and the mean rank is over the whole columns only.
Verdicts and ranks are [a suite's](statistics.md#suites), against ReLU, or GELU in an equation. Swish learns
its β, and SiLU has it fixed at 1. SwiGLU squares its input's size in each layer, and depth
compounds that. With layer norm, the deep MLP gives it {swiglu:.1f} and ReLU {relu:.1f}. With ReLU after each
addition, the ResNet trains with it, to {inside:.1f} untuned."""
