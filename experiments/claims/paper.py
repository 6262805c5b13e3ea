"""The ranking and the gaps of Sharma (arXiv 2211.06878), under its optimisers and initialiser."""

from activations_jax.report.published_gaps import published_gaps
from experiments.claims.evidence import info, kept
from experiments.claims.jobs import Job
from experiments.claims.rule import Estimate, difference
from experiments.claims.wording import Claim, Section, claim, section

STUDIES = {f"paper-{data}": Job(f"paper_{data}:cpu") for data in ("mnist", "cifar10")}
NAMES = {"relu": "ReLU", "gcu": "GCU", "prelu(alpha=learn(0,per='element'))": "PReLU", "mish": "Mish"}


def gap(study: str, name: str, baseline: str = "ReLU") -> tuple[Estimate, float]:
    """Ours and the published one, in points of validation accuracy."""
    published = {NAMES[spec]: accuracy for spec, accuracy in info(study)["config"]["published"].items()}
    rows = published_gaps(kept(study).replace({"activation": NAMES}), published, baseline)
    row = rows.set_index("activation").loc[name]
    return difference(row), 100 * row["published_gap"]


def claims_on(data: str, study: str) -> list[Claim]:
    gcu, published = gap(study, "GCU")
    behind = {rival: gap(study, "GCU", rival)[0] for rival in ("ReLU", "PReLU", "Mish")}
    claims = [
        claim(f"{data}: GCU ranks last", behind, below=0),
        claim(
            f"It trails ReLU by {-published:.2f}, to a factor of 2",
            gcu,
            above=2 * published,
            below=published / 2,
        ),
    ]
    for name in ("PReLU", "Mish"):
        ours, published = gap(study, name)
        if published > 1:
            claims.append(claim(f"{name} leads ReLU ({published:+.2f})", ours, above=0))
        else:
            claims.append(claim(f"{name} is within a point ({published:+.2f})", ours, above=-1, below=1))
    return claims


def page_section() -> Section:
    claims = claims_on("MNIST", "paper-mnist") + claims_on("CIFAR-10", "paper-cifar10")
    return section("The GCU paper", PROTOCOL, claims)


PROTOCOL = """\
`paper`: Sharma (arXiv 2211.06878) trains [AlexNet](models.md#the-papers-alexnets) once with each
activation, at one rate. These are its validation accuracies, since its "test accuracy" of 0.98 on
CIFAR-10 can only be training accuracy. **Its full protocol needs a GPU, and has not been run.** Ours has
3 epochs for 40 and 50, a small AlexNet at width 0.125, and three seeds."""
