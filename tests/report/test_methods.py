import pytest

from activations_jax.report.comparison import conclude
from activations_jax.report.methods import methods
from activations_jax.study.config import resolve
from activations_jax.study.record import Data
from activations_jax.study.results import load_results, merge_by_setting
from activations_jax.tasks import SPLITS, kind_of
from tests.studies import FIXTURES
from tests.work_folders import edit_info, write_folder

SMALL = {"rates": [0.01], "scales": [1.0], "layers": 0, "epochs": [1]}


def lacking(text, *phrases):
    return [phrase for phrase in phrases if phrase not in text]


def test_an_older_folder_is_described_as_it_was_run():
    assert not lacking(
        methods(conclude(load_results(FIXTURES / "format_1_tuned"))),
        "We compared relu, swiglu and tanh(8*x) on digits, with relu as the baseline.",
        "1,150 examples for training, 287 for validation",
        "hidden layers of 4 and 8 units, with no normalisation and 334 to 390 parameters",
        "softmax cross-entropy with Adam (betas 0.9 and 0.999) for 2 epochs, in batches of 64",
        "chosen among 0.003 and 0.03 by the mean validation score of 1 seed",
        "0.003 and 0.5 for tanh(8*x)",
        "3 seeds (0 to 2)",
        "at the epoch with the best validation accuracy",
        "paired by seed. Verdicts",
        "Holm's correction over the comparisons with the baseline",
        "activations_jax 0.1.0, JAX 0.12.2",
    )


@pytest.mark.parametrize(
    ("config", "said", "unsaid"),
    [
        (
            {
                "model": {"name": "resnet", "width": 0.5, "conv_activation": "gcu"},
                "optimizer": {"name": "sgd", "weight_decay": 5e-4, "schedule": "cosine", "warmup": 0.05},
                "train": {"select": "last", "batch_size": 0},
                "data": {"augment": True},
            },
            "ResNet-20 at 0.5 times its width, with batch normalisation|convolutional layers used gcu|"
            "SGD (momentum 0.9; L2 weight decay of 0.0005)|on the full batch|mirrored|at the last epoch|"
            "first 5% of the steps and then fell along a cosine to zero",
            "betas|of 100 steps",
        ),
        (
            {
                "model": {"name": "transformer", "dropout": 0.1},
                "optimizer": {"name": "adamw", "weight_decay": 0.1, "clip": 1},
                "train": {"loss": "mine.py:focal"},
                "data": {"name": "shakespeare"},
            },
            "4 blocks, 128 features and 4 heads|dropout of 0.1|GPT-2|decoupled weight decay of 0.1|"
            "clipped at 1|1 epoch of 100 steps|the loss mine.py:focal|The learning rate was constant",
            "momentum|Inputs were|mirrored",
        ),
    ],
)
def test_it_states_the_keys_that_applied_and_no_others(tmp_path, config, said, unsaid):
    settings = resolve(config | {"train": config["train"] | {"epochs": 1}})
    sizes, idle_keys = dict.fromkeys(SPLITS, 400), kind_of(settings.data.name).idle_keys
    data = Data("made_up", "abc", sizes, (), {}, (8,), 10, idle_keys=idle_keys)
    write_folder(tmp_path, {"relu": 1.0}, seeds=[3], config=settings, data=data, **SMALL)
    text = methods(conclude(load_results(tmp_path)))
    assert not lacking(text, *said.split("|"), "1 seed (3)", "no interval and no test")
    assert lacking(text, *unsaid.split("|"), "Holm") == [*unsaid.split("|"), "Holm"]


def test_merged_folders_give_all_their_seeds_versions_and_failures(tmp_path):
    skills = {"relu": 1.0, "gcu": 1.0}
    write_folder(tmp_path / "a", skills, seeds=[0, 1], **SMALL)
    write_folder(tmp_path / "b", skills, seeds=[7], diverges=lambda name, *_: name == "gcu", **SMALL)
    edit_info(tmp_path / "b", lambda info: info["requests"][0]["versions"].update(jax="0.0.2"))
    (merged,) = merge_by_setting([load_results(tmp_path / name) for name in "ab"])
    text = methods(conclude(merged), "the settings")
    assert not lacking(
        text,
        "3 seeds (0, 1 and 7)",
        "JAX 0.0.1 or 0.0.2",
        "Of these 6 runs, 1 diverged",
        "over the settings;",
    )
