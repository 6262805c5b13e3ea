"""The GCU paper's question under a modern recipe, also in the ResNet that the paper only names."""

from experiments.claims.evidence import at_best_trials, cautions, minus, summary
from experiments.claims.jobs import GIVEN_RATES, Job
from experiments.claims.leaderboard import NAMES, minus_rival
from experiments.claims.rule import Estimate, difference, mean, score
from experiments.claims.wording import Section, claim, section

ALEXNET = GIVEN_RATES | {
    "activations": "relu,gcu",
    "model.norm": "batch_after",
    "model.dropout": 0,
    "optimizer.learning_rates": (3e-3, 1e-3, 1e-2),
    "optimizer.tuning_seeds": 1,
}
MNIST = ALEXNET | {"data.name": "mnist", "data.augment": False, "model.width": 0.125, "train.epochs": 3}
CIFAR10 = ALEXNET | {"model.width": 0.25}
RESNET = GIVEN_RATES | {
    "activations": "relu,gcu,prelu,mish,x*cos(x/2)",
    "data.augment": False,
    "data.train_size": 25_000,
    "data.validation_size": 2000,
    "model.width": 0.5,
    "optimizer.learning_rates": (0.01, 0.03, 0.1, 0.3),
    "optimizer.tuning_seeds": 1,
    "train.epochs": 3,
    "train.batch_size": 64,
}
# Under SGD, GCU diverges at all of those rates. Adam's steps do not grow with the gradient.
ADAM = {
    "activations": "gcu",
    "optimizer.name": "adam",
    "optimizer.learning_rates": (3e-4, 3e-3, 3e-2),
    "optimizer.weight_decay": 0,
}
STUDIES = {
    "tuned-mnist": Job("cifar10_alexnet", MNIST),
    "tuned-cifar10": Job("cifar10_alexnet", CIFAR10),
    "tuned-resnet": Job("cifar10_resnet", RESNET),
    "tuned-adam": Job("cifar10_resnet", RESNET | ADAM),
}
RIVALS = ("relu", "prelu", "mish")


def on_the_board(setting: str) -> dict[str, Estimate]:
    return {NAMES[rival]: minus_rival(setting, "gcu", rival) for rival in RIVALS}


def gap(study: str, relu_in: str = "") -> Estimate:
    return difference(minus((f"tuned-{study}", "gcu"), (f"tuned-{relu_in or study}", "relu")))


def validation_of_relu(study: str) -> Estimate:
    chosen = at_best_trials(f"tuned-{study}").query("activation == 'relu'")
    return mean(100 * chosen["validation_accuracy"], ".2f", cautions(f"tuned-{study}"))


def page_section() -> Section:
    in_resnet = score(summary("leaderboard-resnet", "relu").loc["gcu"])
    board = [
        claim("AlexNet: GCU is behind", on_the_board("alexnet"), below=0),
        claim("ResNet: GCU trains, to twice chance", in_resnet, above=20),
        claim("ResNet: it is behind", on_the_board("resnet"), below=0),
        claim("Photograph: its error is lower", on_the_board("photograph"), below=0),
        claim("Burgers: lower than Mish's", minus_rival("burgers", "gcu", "mish"), below=0),
        claim("Helmholtz: lower than Mish's", minus_rival("helmholtz", "gcu", "mish"), below=0),
    ]
    longer = [
        claim("AlexNet, MNIST: GCU is behind ReLU", gap("mnist"), below=0),
        claim("ReLU passes the paper's best, 99.45", validation_of_relu("mnist"), above=99.45),
        claim("AlexNet, CIFAR-10: GCU is behind", gap("cifar10"), below=0),
        claim("ReLU passes the paper's best, 71.43", validation_of_relu("cifar10"), above=71.43),
        claim(
            "ResNet with gains started at 1: it is behind",
            {"SGD": gap("resnet"), "Adam": gap("adam", "resnet")},
            below=0,
        ),
    ]
    return section("GCU, given an equal chance", "From the leaderboard:", board, LONGER, longer)


LONGER = """\
`tuned` trains longer, on three seeds: `cifar10_alexnet` with batch norm after each activation, for 3 epochs
at width 0.125 on MNIST and 10 at 0.25 on CIFAR-10; and `cifar10_resnet` at half width, for 3 epochs of
25,000 images. The last row measures [that start](models.md#the-start-scale), and not GCU."""
