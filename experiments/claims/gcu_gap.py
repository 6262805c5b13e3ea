"""How much of GCU's gap on CIFAR-10 survives a tuned rate and its own initialiser, and in which layers."""

from experiments.claims.evidence import minus
from experiments.claims.jobs import GIVEN_RATES, Job
from experiments.claims.rule import Estimate, difference
from experiments.claims.wording import Section, claim, section

RATES = (0.001, 0.004, 0.016, 0.064, 0.256)
TUNED = {"optimizer.learning_rates": RATES, "optimizer.tuning_seeds": 1, "published": (), "notes": ""}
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
    f"gcu_gap-{step}": Job("paper_cifar10:cpu", GIVEN_RATES | TUNED | keys) for step, keys in STEPS.items()
}


def gap(step: str, baseline: tuple[str, str] = ("gcu_gap-critical", "relu")) -> Estimate:
    """`matched` and `critical` give ReLU the same weights."""
    return difference(minus((f"gcu_gap-{step}", "gcu"), baseline))


def page_section() -> Section:
    seeds = difference(minus(("paper-cifar10", "gcu"), ("paper-cifar10", "relu")))
    places = {place: gap(place, ("gcu_gap-critical", "gcu")) for place in ("first", "last", "dense")}
    claims = [
        claim("GCU stays behind ReLU on the test split", seeds, below=0),
        claim("With a tuned rate", gap("rate", ("gcu_gap-rate", "relu")), below=0),
        claim("And `matched` weights", gap("matched"), below=0),
        claim("And `critical` weights", gap("critical"), below=0),
        claim("GCU in one place beats GCU in all five convolutions", places, above=0),
    ]
    return section("What is left of GCU's gap", PROTOCOL, claims)


PROTOCOL = """\
`gcu_gap` changes one thing at a time in that CIFAR-10 study, with rates from 0.001 to 0.256. The places
are the first convolution, the last, and the dense layers, under `critical` weights."""
