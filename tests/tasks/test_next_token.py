import gzip
import unicodedata
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import signal, stats

import activations_jax as aj
from activations_jax.data import DataSettings
from activations_jax.study.uncertainty import by_group, estimate
from activations_jax.tasks import SPLITS, TrainSettings
from activations_jax.tasks.next_token import NextToken
from tests.legibility import assert_fit_for_a_column
from tests.studies import TEXT, run

VERSE = "Ünï <b>&\n日本語 שלום 🙂\nкот\n" * 60


def task(path, **keys):
    return NextToken(
        DataSettings(**{"name": "text", "path": str(path), "context": 8} | keys), TrainSettings()
    )


def saved(path, content):
    if isinstance(content, np.ndarray):
        np.save(path, content) if path.suffix == ".npy" else content.tofile(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_it_learns_any_script_continues_a_prompt_and_shows_samples_as_text(tmp_path):
    changes = TEXT | {"data__path": saved(tmp_path / "verse.txt", VERSE), "train__diagnostics": True}
    study = run(tmp_path / "run", report=True, train__steps_per_epoch=150, **changes)
    assert study.summary["mean"][0] < 0.2 and study.info["constant"]["test_loss"] > 2.5
    model = study.model()
    assert model.predict("кот\r\nÜn", length=30, temperature=0) == ("кот\n" + VERSE)[:36]
    assert model.predict("к", temperature=9) == model.predict("к", temperature=9)
    assert model.predict("к", temperature=9) != model.predict("к", temperature=9, seed=1)
    assert model.outputs("кот").shape == (3, len(set(VERSE)))
    assert "Ünï &lt;b&gt;&amp;\n日本語" in study.report.html and "Ünï <b>" not in study.report.html
    assert study.diagnostics.gradient.gt(0).all() and "loss per token" in study.report.headline
    assert_fit_for_a_column(study.figures)
    for prompt, message in [
        ("коZ", "'Z' is outside"),
        ([3, 99], "99 is outside"),
        ("", "empty"),
        ([0.5], "ids"),
    ]:
        with pytest.raises(aj.UsageError, match=message):
            model.predict(prompt)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.txt", VERSE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("old_mac.TXT", VERSE.replace("\n", "\r")),
        ("notepad.txt", VERSE.encode("utf-16")),
        ("accents_apart", unicodedata.normalize("NFD", VERSE)),
        ("packed.txt.gz", gzip.compress(VERSE.encode())),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_text_is_the_same_however_it_was_saved(tmp_path, name, content):
    read = task(saved(tmp_path / name, content))
    assert read.writer.written(read.data) == VERSE


def test_a_folder_is_its_texts_in_order_and_says_what_it_left_out(tmp_path):
    (tmp_path / "b").mkdir()
    files = {"a.txt": VERSE, "b/c.md": "end", "copy.txt": VERSE, "d.png": b"\x89PNG\0\0\0", ".hidden": "no"}
    for name, content in files.items():
        saved(tmp_path / name, content)
    read = task(tmp_path)
    assert read.writer.written(read.data) == VERSE + "\nend"
    assert "copies of other files: 'copy.txt'" in read.notes[0] and "not text: 'd.png'" in read.notes[1]
    saved(tmp_path / "train.bin", np.arange(999, dtype=np.uint16))
    with pytest.raises(aj.UsageError, match=r"holds token ids, in train\.bin"):
        task(tmp_path)


def test_another_text_is_not_called_shakespeare(tmp_path):
    read = task(saved(tmp_path / "mine.txt", VERSE), name="shakespeare")
    assert read.name == "mine.txt" and "not the published" in read.notes[0]


def test_a_folder_without_shakespeare_is_told_what_it_lacks(tmp_path):
    with pytest.raises(aj.UsageError, match=r"has neither input\.txt nor shakespeare/input\.txt"):
        task(tmp_path, name="shakespeare")


@pytest.mark.parametrize("name", ["ids.npy", "ids.bin"])
def test_each_held_out_token_is_predicted_once_and_none_is_trained_on(tmp_path, name):
    text = task(saved(tmp_path / name, np.arange(2003, dtype=np.uint16)))
    text._losses = lambda logits, targets: jnp.stack([logits, targets])

    def seen(examples):
        return np.asarray(text.score(lambda x: x, jnp.asarray(text.data), examples.ravel()).losses)

    train, validation, test = (seen(text.examples(split)) for split in SPLITS)
    assert validation[1].ravel().tolist() + test[1].ravel().tolist() == list(range(2003 - 2 * 96, 2003))
    assert (validation[0] + 1 == validation[1]).all()
    trained = seen(np.array([text.batches(0, epoch) for epoch in range(3)]))
    assert (trained.min(), trained.max(), train.max()) == (0, 2003 - 2 * 96 - 1, 2003 - 2 * 96 - 1)


def test_the_constant_predictor_scores_the_entropy(tmp_path):
    text = task(saved(tmp_path / "text", "aaaabbcd" * 1000))
    assert text.score_constant("test").losses.mean() == pytest.approx(stats.entropy([4, 2, 1, 1]), rel=1e-3)


def test_intervals_hold_when_neighbouring_windows_are_alike(tmp_path):
    groups = task(saved(tmp_path / "ids.npy", np.ones(144_000, np.uint8))).test_groups
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        alike = signal.lfilter([1], [1, -0.8], random.standard_normal(len(groups)))
        terms = alike + 0.1 * random.standard_normal((10, len(groups)))
        found = (estimate(terms.mean(1), each, 1.0) for each in (terms, by_group(terms, groups)))
        covered.append([abs(each.mean) < each.margin() for each in found])
    as_independent, in_stretches = np.mean(covered, axis=0)
    assert as_independent < 0.6 and in_stretches > 0.92


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "a.txt is empty"),
        ("a.txt", " \r\n\r\n", "a.txt is empty"),
        ("a.txt", "To be", "too short: it has 5 tokens, and windows of 8 need 640"),
        ("a.pdf", b"%PDF-1.4 words", "holds no plain text"),
        ("a.gz", b"words", "cannot be read"),
        ("a.bin", b"", "a.bin is empty"),
        ("a.bin", b"abc", "nor a .bin of uint16"),
        ("a.bin", np.arange(999, dtype=np.int32) % 50, "looks like wider integers"),
        ("a.bin", np.arange(999, dtype=np.int64) % 50, "looks like wider integers"),
        ("a.bin", "words " * 200, "or text"),
        ("a.npy", np.array([1, -100, 2]), "token -100, which is outside"),
        ("a.npy", np.array([1, 2**40]), "token 1099511627776, which is outside"),
        ("a.npy", np.ones(999), "whole numbers, and is float64"),
        ("a.npy", np.ones((30, 30), int), "one flat row"),
    ],
)
def test_bad_text_is_named(tmp_path, name, content, message):
    with pytest.raises(aj.UsageError, match=message):
        task(saved(tmp_path / name, content))


class Convolutional(nn.Module):
    activation: Callable
    outputs: int
    padding: str = "CAUSAL"

    @nn.compact
    def __call__(self, x, train):
        x = nn.Embed(self.outputs, 8)(x)
        with self.activation.branch():
            x += nn.Dense(8)(self.activation()(nn.Conv(16, 3, padding=self.padding)(x)))
        return nn.Dense(self.outputs)(x)


class Peeking(Convolutional):
    padding: str = "SAME"


def test_a_users_model_and_loss_work_on_token_ids_unless_the_model_reads_ahead(tmp_path):
    def doubled(logits, targets):
        return -2 * jnp.take_along_axis(jax.nn.log_softmax(logits), targets[..., None], -1)[..., 0]

    changes = TEXT | {"data__path": saved(tmp_path / "ids.npy", np.arange(2000) % 5), "train__loss": doubled}
    study = run(tmp_path / "run", **changes | {"model__name": Convolutional})
    assert study.info["constant"]["test_loss"] == pytest.approx(2 * np.log(5), rel=1e-3)
    continued = study.model(module=Convolutional).predict([3, 4], length=5, temperature=0)
    assert continued.tolist() == [3, 4, 0, 1, 2, 3, 4]
    with pytest.raises(aj.UsageError, match="depends on later tokens"):
        run(tmp_path / "peeking", **changes | {"model__name": Peeking})
    with pytest.raises(aj.UsageError, match=r"Set model\.name=transformer"):
        run(tmp_path / "mlp", **changes | {"model__name": "mlp"})
