"""nanoGPT's recipe at its full length: its published loss, and the activations proposed for transformers."""

from experiments.claims.evidence import kept, summary
from experiments.claims.jobs import Job
from experiments.claims.rule import Estimate, difference, mean
from experiments.claims.wording import Section, claim, section

STUDIES = {"gpt": Job("shakespeare_gpt", baselines=("gelu",))}
PUBLISHED = 1.88
NAMES = {"relu": "ReLU", "squared_relu": "Squared ReLU", "swiglu": "SwiGLU", "xielu": "xIELU"}


def last_tenth() -> Estimate:
    """GELU's loss on the validation and the test split, which are equally long."""
    runs = kept("gpt").query("activation == 'gelu'")
    return mean((runs["validation_loss"] + runs["test_loss"]) / 2, ".3f")


def over_gelu(name: str) -> Estimate:
    return difference(summary("gpt", "gelu").loc[name])


def page_section() -> Section:
    text = f"GELU's loss on the last tenth is {PUBLISHED}, within 0.05"
    claims = [
        claim(text, last_tenth(), above=PUBLISHED - 0.05, below=PUBLISHED + 0.05),
        *(
            claim(f"{title} has a lower loss than GELU", over_gelu(name), below=0)
            for name, title in NAMES.items()
        ),
    ]
    return section("A GPT at full length", PROTOCOL, claims)


PROTOCOL = (
    "`gpt` is [`shakespeare_gpt`](text.md#the-published-recipe): 2,000 steps at one rate, and three seeds."
)
