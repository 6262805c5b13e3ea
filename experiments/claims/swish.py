"""What the leaderboard says of Ramachandran et al. (arXiv 1710.05941)."""

from experiments.claims.evidence import summary
from experiments.claims.leaderboard import NAMES, SETTINGS, minus_rival
from experiments.claims.rule import Estimate, lead
from experiments.claims.wording import Section, claim, section

STUDIES: dict = {}
LIKE_THE_PAPER = ("shallow_mlp", "deep_mlp", "alexnet", "resnet")
RIVALS = ("relu", "leaky_relu", "prelu", "softplus", "elu", "selu")


def leads(rival: str) -> dict[str, Estimate]:
    tables = {each: summary(f"leaderboard-{each}", "swish") for each in LIKE_THE_PAPER}
    return {
        SETTINGS[setting]: lead(minus_rival(setting, "swish", rival), table.loc[rival])
        for setting, table in tables.items()
    }


def page_section() -> Section:
    claims = [
        claim("Swish matches or beats " * (rival == "relu") + NAMES[rival], leads(rival), above=-1)
        for rival in RIVALS
    ]
    return section(
        "Swish", PROTOCOL, [*claims, claim("A learned β beats a fixed one", leads("silu"), above=0)]
    )


PROTOCOL = """\
Ramachandran et al. (arXiv 1710.05941) find that Swish matches or beats six rivals, and gains 0.6 and 0.9
points on ImageNet. Ours are its leads in the leaderboard's classifiers, in percent of the rival's
score. Within 1% is a match. Runs this short say little of ImageNet."""
