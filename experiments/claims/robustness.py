"""DeepTrainer's claims: which recipes survive a change of initial weights or input range, and steepness."""

from experiments.claims.evidence import at_best_trials, cautions, minus
from experiments.claims.jobs import Job
from experiments.claims.rule import Estimate, difference, share
from experiments.claims.wording import Section, claim, section

SMALL = {
    "data.name": "mnist",
    "data.train_size": 2000,
    "data.validation_size": 500,
    "data.normalize": "unit",
    "model.hidden": (32, 32),
    "model.init": "glorot",
    "train.diagnostics": False,
}
CLASSIC = SMALL | {"seeds": 20, "model.init_scale": 1, "train.loss": "squared_error"}
BACKPROP = {
    "optimizer.name": "sgd",
    "optimizer.momentum": 0,
    "optimizer.learning_rates": (1e-3, 0.01, 0.1, 1),
    "train.batch_size": 32,
    "train.epochs": 20,
}
RPROP = {
    "optimizer.name": "rprop",
    "optimizer.learning_rates": (1e-4, 1e-3, 1e-2),
    "train.batch_size": 0,
    "train.epochs": 50,
}
CONDITIONS = {
    "plain": ("plain", {}),
    "small": ("weights × 0.1", {"model.init_scale": 0.1}),
    "large": ("weights × 5", {"model.init_scale": 5}),
    "symmetric": ("inputs in [−1, 1]", {"data.normalize": "symmetric"}),
    "raw": ("inputs to 255", {"data.normalize": "none"}),
}
RECIPES = {  # the hidden activation, the output's, the optimiser, and the conditions tried
    "relu": ("relu", "relu", BACKPROP, CONDITIONS),
    "tanh": ("tanh", "tanh", RPROP, CONDITIONS),
    "sigmoid": ("sigmoid", "sigmoid", BACKPROP | {"optimizer.learning_rates": (0.01, 0.1, 1, 3)}, CONDITIONS),
    "mixed": ("relu", "sigmoid", BACKPROP, ["plain"]),
}
STEEP = "tanh(steepness=16)"
STUDIES = {
    **{
        f"robustness-{recipe}-{each}": Job(
            None,
            CLASSIC
            | optimizer
            | CONDITIONS[each][1]
            | {"activations": hidden, "train.output_activation": output},
        )
        for recipe, (hidden, output, optimizer, conditions) in RECIPES.items()
        for each in conditions
    },
    "robustness-steepness": Job(
        None, SMALL | BACKPROP | {"activations": ("tanh", STEEP), "model.init_scale": 1}
    ),
    "robustness-tuned": Job(None, SMALL | BACKPROP | {"activations": ("tanh", STEEP, "relu")}),
}
LEARNED = 0.8  # the validation accuracy from which a run counts as having learned


def learning(recipe: str, condition: str) -> Estimate:
    study = f"robustness-{recipe}-{condition}"
    return share(at_best_trials(study)["validation_accuracy"] >= LEARNED, cautions(study))


def page_section() -> Section:
    def relu(first: str, second: str) -> Estimate:
        return difference(minus((f"robustness-{first}", "relu"), (f"robustness-{second}", "relu")))

    def over_tanh(study: str, name: str) -> Estimate:
        return difference(minus((f"robustness-{study}", name), (f"robustness-{study}", "tanh")))

    def everywhere(recipe: str) -> dict[str, Estimate]:
        return {words: learning(recipe, condition) for condition, (words, _) in CONDITIONS.items()}

    inputs = {CONDITIONS[each][0]: relu(f"relu-{each}", "relu-plain") for each in ("symmetric", "raw")}
    claims = [
        claim("All-ReLU networks seldom learn (10%)", learning("relu", "plain"), below=0.1),
        claim("Their weights matter: × 5 loses to × 0.1", relu("relu-large", "relu-small"), below=0),
        claim("Other inputs hurt them", inputs, below=0),
        claim("A sigmoid output helps them", relu("mixed-plain", "relu-plain"), above=0),
        claim("RProp with tanh is robust: most seeds learn", everywhere("tanh"), above=0.5),
        claim("So is SGD with sigmoid", everywhere("sigmoid"), above=0.5),
        claim("Steepness matters: tanh(16x) loses a point", over_tanh("steepness", STEEP), below=-1),
        claim("It still does with a tuned start", over_tanh("tuned", STEEP), below=-1),
        claim("An S shape gains under a point: ReLU minus tanh", over_tanh("tuned", "relu"), above=-1),
    ]
    return section("DeepTrainer's recipes", PROTOCOL, claims)


PROTOCOL = """\
`robustness`: the source names no task. Ours is two layers of 32 on 2,000 MNIST images, with 20 epochs of
plain SGD or 50 of RProp, squared error, the activation on the output too, and 20 seeds. A seed learns if
it reaches 80%. The five conditions are Glorot's weights on inputs in [0, 1], 0.1 and 5 times those
weights, and inputs in [−1, 1] and [0, 255]. The last three rows have cross-entropy and five seeds."""
