"""How much of GCU's gap on CIFAR-10 survives a tuned rate and its own initialiser, and in which layers."""

from experiments.claims.evidence import at_given_rates, gathered, versus
from experiments.claims.wording import (
    Claim,
    Section,
    comparison,
    difference,
    holds,
    holds_if,
    rate,
    score,
    smaller,
)
from experiments.markdown import table

RATES = (0.001, 0.004, 0.016, 0.064, 0.256)
TUNED = {"optimizer.learning_rates": RATES, "optimizer.tuning_seeds": 1, "published": ()}
ONLY_GCU = {"activations": "gcu", "model.init": "critical"}
STEPS = {
    "rate": {"activations": "relu,gcu", "optimizer.learning_rates": RATES[1:-1]},
    "critical": {"activations": "relu,gcu", "model.init": "critical"},
    "matched": ONLY_GCU | {"model.init": "matched"},
    "first": ONLY_GCU | {"model.conv_activation": "studied,relu,relu,relu,relu"},
    "last": ONLY_GCU | {"model.conv_activation": "relu,relu,relu,relu,studied"},
    "dense": ONLY_GCU | {"model.conv_activation": "relu", "model.dense_activation": "studied"},
}
STUDIES = {
    f"gcu_gap-{step}": at_given_rates("paper_cifar10:cpu", TUNED | {"notes": ""} | keys)
    for step, keys in STEPS.items()
}
# For each step, where ReLU's runs are and where GCU's. `matched` and `critical` give ReLU the same weights.
LADDER = {
    "seeds": ("paper-cifar10", "paper-cifar10"),
    "a tuned rate": ("gcu_gap-rate", "gcu_gap-rate"),
    "that and `matched` weights": ("gcu_gap-critical", "gcu_gap-matched"),
    "that and `critical` weights": ("gcu_gap-critical", "gcu_gap-critical"),
}
PLACES = {
    "nowhere": ("gcu_gap-critical", "relu"),
    "all five convolutions": ("gcu_gap-critical", "gcu"),
    "the first convolution": ("gcu_gap-first", "gcu"),
    "the last convolution": ("gcu_gap-last", "gcu"),
    "the two dense layers": ("gcu_gap-dense", "gcu"),
}


def section() -> Section:
    protocol, claims, rows = smaller("gcu_gap-rate"), [], []
    for step, (relu, gcu) in LADDER.items():
        summary = versus(gathered({"relu": (relu, "relu"), "gcu": (gcu, "gcu")}))
        gap = summary.loc["gcu"]
        claim = f"GCU stays behind ReLU with {step}"
        claims.append(
            Claim(claim, "−9.75", difference(gap), holds_if(gap, "worse"), protocol, "paper-cifar10 gcu_gap")
        )
        rows.append([step, *(f"{score(row)} at {rate(row)}" for _, row in summary.iterrows())])
    places = gathered(PLACES)
    moved = versus(places, "all five convolutions").loc["the first convolution"]
    claim = "The layers matter: GCU in the first convolution, minus in all five"
    matters = holds(moved["verdict"] != "inconclusive", False)
    claims.append(Claim(claim, "Not tried", difference(moved), matters, protocol, "gcu_gap"))
    details = [table(["With", "ReLU, test % and rate", "GCU"], rows), comparison(versus(places), "GCU in")]
    return Section("What is left of GCU's gap", INTRODUCTION, claims, "\n\n".join(details))


INTRODUCTION = """\
The paper has one run at one rate, under an initialiser made for other functions. These studies change one
thing at a time in `paper_cifar10:cpu`. Rates rise by fours from 0.001 to 0.256, and are tried on the first
seed. Under Glorot's weights only the middle three were tried; the paper's 0.001 is worse for both
activations.

**The gap is not noise, and neither a rate nor an initialiser closes it.** Tuning the rate widens it,
because ReLU gains and GCU hardly does. `matched` weights do not help. `critical` weights do: after batch
norm they narrow each channel's inputs, and move them with a random bias. With those weights, most of what
is left goes when GCU is kept to one convolution or to the dense layers.

A narrow net after 3 epochs shows how fast GCU starts, not where it ends, and its gap is three times the
paper's to begin with. [With Adam and more training](#tuned-alexnets-and-resnet), it is smaller than the
paper's."""
