"""Not reproductions: the paper's comparison under a modern recipe, and in the ResNet that it only names."""

from experiments.claims.evidence import at_best_trials, cautions, minus, runs, versus
from experiments.claims.jobs import GIVEN_RATES, Job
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
SHORT_RESNET = {"activations": "relu,gcu", "data.train_size": 10_000, "model.width": 0.5, "train.epochs": 2}
STUDIES = {
    "tuned-mnist": Job("cifar10_alexnet", MNIST),
    "tuned-cifar10": Job("cifar10_alexnet", CIFAR10),
    "tuned-resnet": Job("cifar10_resnet", RESNET),
    "tuned-adam": Job("cifar10_resnet", RESNET | ADAM),
    "tuned-start": Job("cifar10_resnet", SHORT_RESNET),
}


def gap(study: str, relu_in: str = "") -> Estimate:
    return difference(minus((f"tuned-{study}", "gcu"), (f"tuned-{relu_in or study}", "relu")))


def validation_of_relu(study: str) -> Estimate:
    chosen = at_best_trials(f"tuned-{study}").query("activation == 'relu'")
    return mean(100 * chosen["validation_accuracy"], ".2f", cautions(f"tuned-{study}"))


def page_section() -> Section:
    claims = [
        claim("AlexNet, MNIST: GCU is behind ReLU", gap("mnist"), below=0),
        claim("ReLU passes the paper's best, 99.45", validation_of_relu("mnist"), above=99.45),
        claim("AlexNet, CIFAR-10: GCU is behind", gap("cifar10"), below=0),
        claim("ReLU passes the paper's best, 71.43", validation_of_relu("cifar10"), above=71.43),
        claim("ResNet: GCU trains, to twice chance", score(versus(runs("tuned-start")).loc["gcu"]), above=20),
        claim("It is behind ReLU", gap("start"), below=0),
        claim(
            "So it is with gains started at 1", {"SGD": gap("resnet"), "Adam": gap("adam", "resnet")}, below=0
        ),
    ]
    return section("GCU under a modern recipe", PROTOCOL, claims)


PROTOCOL = """\
`tuned`, with three seeds: `cifar10_alexnet` with batch norm after each activation, for 3 epochs at width
0.125 on MNIST and 10 at 0.25 on CIFAR-10; and `cifar10_resnet` at half width, for 2 epochs of 10,000
images, or 3 of 25,000 in the last row."""
