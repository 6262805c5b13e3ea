"""The lines that open docs/results.md. Their figures are computed; reread their words after a new run."""

from experiments.claims import alone, gpt, paper, primer
from experiments.claims.evidence import summary
from experiments.claims.leaderboard import minus_rival
from experiments.claims.rule import Estimate


def lines() -> list[str]:
    shallow = 100 * summary("leaderboard-shallow_mlp", "relu")["mean"]
    photograph = summary("leaderboard-photograph", "relu")["mean"]
    alexnet = 100 * summary("leaderboard-alexnet", "relu")["mean"]
    in_paper, published = paper.gap("paper-cifar10", "GCU")
    return [
        f"In a shallow MLP the choice hardly matters: all score {shallow.min():.1f} to {shallow.max():.1f}% "
        "on MNIST.",
        f"Twelve layers deep, Swish is {_size(minus_rival('deep_mlp', 'swish', 'relu'))} points ahead of "
        "ReLU.",
        "Periodic functions fit a photograph best: sine's error is {sine:.3f}, GCU's {gcu:.3f} and ReLU's "
        "{relu:.3f}.".format(**photograph),
        "After three short, tuned epochs of AlexNet, GCU scores {gcu:.1f}% on CIFAR-10, ReLU {relu:.1f} and "
        "PReLU {prelu:.1f}. ".format(**alexnet)
        + f"In a ResNet, GCU is {_size(minus_rival('resnet', 'gcu', 'relu'))} points behind ReLU.",
        f"In a short, untuned copy of its paper's AlexNet, GCU trails ReLU by {_size(in_paper)} points on "
        f"CIFAR-10, against a published {-published:.2f}.",
        f"Swish does not match every rival: SELU is {_size(minus_rival('resnet', 'swish', 'selu'))} points "
        "ahead in that short ResNet.",
        f"nanoGPT's recipe reaches a loss of {gpt.last_tenth().value:.2f}, against a published "
        f"{gpt.PUBLISHED}.",
        f"Sigmoid's vanishing gradient is a matter of the start: the first of ten layers gets "
        f"{primer.first_over_last('glorot', 'sigmoid').value:.6f} of the last one's under Glorot's weights, "
        f"and {primer.first_over_last('critical', 'sigmoid').value:.1f} under critical ones.",
        f"ReLU units die at a high rate: another {primer.died(0.01).value:.0f}% in ten epochs of Adam "
        "at 0.01.",
        f"One GCU neuron learns XOR from {alone.solved('gcu').bare()} of starts, and ReLU from "
        f"{alone.solved('relu').bare()}.",
    ]


def _size(gap: Estimate) -> str:
    return f"{abs(gap.value):.1f}"
