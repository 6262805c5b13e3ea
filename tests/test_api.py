import json

import jax
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import activations_jax as aj
from activations_jax import data
from activations_jax.models.initializers import Initializer
from activations_jax.training.programs import Programs
from tests.legibility import assert_fit_for_a_column
from tests.studies import assert_identical, run

DIGITS = data.load(data.DataSettings())
STUDY = {
    "activations": "relu,prelu",
    "optimizer__learning_rates": "0.01,0.3,1e30",
    "optimizer__tuning_trials": 0,
    "train__epochs": 6,
    "model__norm": "batch",
    "model__dropout": 0.1,
    "train__diagnostics": True,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run(tmp_path_factory.mktemp("study"), report=True, **STUDY)


def test_a_study_learns_and_writes_its_files(study):
    assert len(study.runs) == 12
    assert (study.summary["mean"] > 0.9).all()
    for name in ("study.json", "runs.csv", "history.csv", "summary.csv", "report.html"):
        assert (study.workdir / name).stat().st_size > 100
    assert "prelu" in study._repr_html_() and "learned" in study.figures
    assert_fit_for_a_column(study.figures)
    assert str(study.workdir.parent) not in (study.workdir / "study.json").read_text(encoding="utf-8")


def test_compare_gives_the_summary(study):
    tables = aj.compare(study.runs, "relu", scores=study.scores), study.summary
    pd.testing.assert_frame_equal(*(table.drop(columns="parameters") for table in tables))


def test_the_same_study_gives_the_same_results(study, tmp_path):
    run(tmp_path, **STUDY)
    assert_identical(study.workdir, tmp_path)


def test_a_diverged_run_is_scored_as_a_constant_and_the_others_go_on(study):
    diverged = study.runs.learning_rate == 1e30
    assert list(study.runs.status) == ["diverged" if each else "ok" for each in diverged]
    commonest = np.bincount(DIGITS.train.targets).argmax()
    assert (study.runs.test_accuracy[diverged] == np.mean(DIGITS.test.targets == commonest)).all()
    with pytest.raises(aj.UsageError, match="diverged"):
        study.model("relu", 1e30)


def test_a_group_in_which_every_run_diverged_is_not_evaluated_again(tmp_path, monkeypatch):
    evaluate, sizes = Programs.evaluate, []

    def counted(self, variables, examples):
        sizes.append(len(examples))
        return evaluate(self, variables, examples)

    monkeypatch.setattr(Programs, "evaluate", counted)
    runs = run(tmp_path, optimizer__learning_rates=1e30).runs
    commonest = np.bincount(DIGITS.train.targets).argmax()
    assert list(runs.test_accuracy) == [np.mean(DIGITS.test.targets == commonest)] * 2
    assert sizes and len(DIGITS.train.targets) not in sizes


def test_a_row_scores_every_example_once_with_the_weights_of_the_best_epoch(study):
    rows = study.runs.query("activation == 'prelu' and status == 'ok'")
    assert (rows.epoch < 6).any(), "the last epoch was always best, so this shows nothing"
    for row in rows.itertuples():
        curve = study.history.query(
            "activation == 'prelu' and learning_rate == @row.learning_rate and seed == @row.seed"
        )
        assert row.validation_accuracy == curve.validation_accuracy.max()
        model = study.model("prelu", row.learning_rate, row.seed)
        for name in ("train", "validation", "test"):
            inputs, targets = getattr(DIGITS, name)
            assert np.mean(model.predict(inputs) == targets) == getattr(row, f"{name}_accuracy")
            loss = log_loss(targets, jax.nn.softmax(model.outputs(inputs)))
            assert loss == pytest.approx(getattr(row, f"{name}_loss"), rel=0.02)


def test_activations_learn_their_parameters(study):
    assert np.abs(study.model("prelu").variables["params"]["Layer_0"]["learned_alpha"] - 0.25).min() > 1e-4


def test_the_loop_is_gradient_descent_on_the_global_batch(tmp_path):
    study = run(
        tmp_path, seeds=1, activations="tanh", data__train_size=64, train__batch_size=0, train__epochs=5,
        train__select="last", optimizer__name="sgd", optimizer__learning_rates=0.2, optimizer__momentum=0,
    )  # fmt: skip
    trained, dataset = study.model(), data.load(data.DataSettings(train_size=64))
    x = dataset.preprocessing.normalize(dataset.train.inputs).reshape(64, -1)

    @jax.jit
    @jax.value_and_grad
    def loss(p):
        hidden = jax.numpy.tanh(x @ p["Dense_0"]["kernel"] + p["Dense_0"]["bias"])
        logits = hidden @ p["Dense_1"]["kernel"] + p["Dense_1"]["bias"]
        return optax.softmax_cross_entropy_with_integer_labels(logits, dataset.train.targets).mean()

    parameters = Initializer(trained.module, np.zeros((1, 8, 8, 1)), study.info["config"]["model"]["init"])(
        0
    )["params"]
    for recorded in study.history.train_loss:
        value, gradients = loss(parameters)
        assert recorded == pytest.approx(float(value), rel=1e-5)
        parameters = jax.tree.map(lambda p, g: p - 0.2 * g, parameters, gradients)
    np.testing.assert_allclose(
        trained.variables["params"]["Dense_0"]["kernel"], parameters["Dense_0"]["kernel"], atol=1e-5
    )


def test_shuffled_test_labels_change_no_choice(tmp_path):
    chosen = []
    for name, labels in (("true", DIGITS.test.targets), ("shuffled", np.roll(DIGITS.test.targets, 7))):
        file = tmp_path / f"{name}.npz"
        np.savez(
            file,
            x_train=DIGITS.train.inputs,
            y_train=DIGITS.train.targets,
            x_test=DIGITS.test.inputs,
            y_test=labels,
        )
        study = run(
            tmp_path / name, data__name="file", data__path=file, optimizer__learning_rates="1e-3,0.03,1"
        )
        trials = study.runs[["learning_rate", "init_scale", "seed", "status", "epoch"]].to_numpy().tolist()
        chosen.append((trials, study.info["requests"][0]["tunings"], study.summary["mean"][0]))
    assert chosen[0][:2] == chosen[1][:2] and len(chosen[0][0]) > 12
    assert chosen[0][2] > 0.8 > 0.3 > chosen[1][2]


@pytest.mark.parametrize(
    "changes",
    [
        {"train__precision": "bfloat16", "model__norm": "batch", "activations": "swish"},
        {"optimizer__name": "rprop", "train__batch_size": 0, "data__train_size": 800, "train__epochs": 20},
        {"train__loss": "squared_error", "train__output_activation": "sigmoid", "train__epochs": 6},
        {"activations": "swiglu", "train__metric": "loss", "train__diagnostics": True},
    ],
    ids=["bfloat16", "rprop", "squared_error", "over_an_axis"],
)
def test_other_recipes_learn(tmp_path, changes):
    model = run(tmp_path, seeds=1, **changes).model()
    assert np.mean(model.predict(DIGITS.test.inputs) == DIGITS.test.targets) > 0.8
    assert {leaf.dtype for leaf in jax.tree.leaves(model.variables)} == {np.dtype(np.float32)}


def test_regression_on_a_table_predicts_in_the_users_units(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"area": random.uniform(20, 200, 600), "town": random.choice(["Ulm", "Kiel"], 600)})
    table["price"] = 3000 * table.area + 2e5 * (table.town == "Ulm") + 0.5
    table.to_csv(tmp_path / "flats.csv", index=False)
    changes = {"data.path": tmp_path / "flats.csv", "data.target": "price", "activations": "elu", "seeds": 2}
    study = aj.run_study(aj.load_config("tabular", changes), tmp_path / "study")
    assert study.summary.metric[0] == "rmse" and 10 < study.summary["mean"][0] < 0.1 * table.price.std()
    predicted = (
        aj.load_study(tmp_path / "study").model().predict(pd.DataFrame({"town": ["Ulm"], "area": [100]}))
    )
    assert predicted.item() == pytest.approx(5e5, rel=0.03)
    assert json.loads((tmp_path / "study/study.json").read_text())["config"]["data"]["path"] == "flats.csv"


def test_imbalanced_classes_are_compared_by_balanced_accuracy(tmp_path):
    np.savez(tmp_path / "sevens.npz", x=DIGITS.train.inputs, y=DIGITS.train.targets == 7)
    study = run(tmp_path / "study", data__name="file", data__path=tmp_path / "sevens.npz", train__epochs=5)
    assert study.info["constant"]["test_balanced_accuracy"] == pytest.approx(0.5)
    assert study.summary.metric[0] == "balanced_accuracy" and study.summary["mean"][0] > 0.8


def test_the_photograph_is_fitted_and_drawn(tmp_path):
    changes = {"activations": "sine", "seeds": 1, "data.image_size": 32, "optimizer.learning_rates": 1e-3}
    study = aj.run_study(
        aj.load_config("image_fit", changes | {"train.batch_size": 64}), tmp_path, report=False
    )
    with (
        np.load(next(tmp_path.glob("arrays/sine*.npz"))) as fit,
        np.load(tmp_path / "arrays/data.npz") as given,
    ):
        error = np.sqrt(np.mean(np.square(fit["picture"] / 255 - given["picture"])))
    assert error < study.runs.test_rmse[0] < study.info["constant"]["test_rmse"]
    assert_fit_for_a_column(study.figures)


def test_names_stay_text(tmp_path):
    names = ["<b>a_b%</b>", "=1+1"]
    functions = [
        aj.define(lambda x, slope=slope: slope * x, name=name) for slope, name in enumerate(names, 1)
    ]
    run(tmp_path, report=True, activations=functions)
    study = aj.load_study(tmp_path)
    assert list(study.summary.activation) == names
    assert "<b>a_b" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert study.model(functions[1]).module.activations == (functions[1],)
    with pytest.raises(aj.UsageError, match="defined in Python"):
        study.model("=1+1")


def test_a_function_that_reads_a_changed_variable_is_initialised_afresh(tmp_path):
    def scaled(x):
        return factor * x

    variances = []
    for factor in (1, 3):
        study = run(
            tmp_path / str(factor), activations=[scaled], model__hidden=400, optimizer__learning_rates=1e-9
        )
        variances.append(study.model(scaled).variables["params"]["Dense_1"]["kernel"].var())
        assert aj.describe(scaled).gain == pytest.approx(1 / factor)
        assert "FILE.py:scaled" in study.info["command"]  # and not a name that the catalogue could have
    assert variances[0] / variances[1] == pytest.approx(9, rel=1e-3)


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_timestamps_keep_their_variation(tmp_path, kind):
    start = 1.7e9 + 100 * np.random.default_rng(0).random((300, 1))
    np.savez(tmp_path / "t.npz", x=start, y=start + 5)
    pd.DataFrame({"start": start[:, 0], "target": start[:, 0] + 5}).to_csv(tmp_path / "t.csv", index=False)
    study = run(
        tmp_path / "study",
        data__name="file",
        data__path=tmp_path / f"t.{kind}",
        train__epochs=30,
        train__batch_size=16,
    )
    assert study.runs.test_rmse.max() < 1.5
    assert study.model().predict(np.array([[1.7e9 + 40]])).item() == pytest.approx(1.7e9 + 45, abs=2)


def test_a_wrong_derivative_is_named_before_training_and_in_the_headline(tmp_path, caplog):
    right = aj.define(lambda x: x * x, derivative=lambda x: 2 * x, name="right")
    wrong = aj.define(lambda x: x * x, derivative=lambda x: x, name="wrong")
    headline = run(tmp_path, activations=[right, wrong], model__init="lecun").report.headline
    for text in (caplog.text, headline):
        assert "wrong fails `check`: at x = 1, the derivative is 1, but finite differences give 2" in text
        assert "right fails" not in text


def test_keys_that_do_not_apply_are_named_and_left_out(tmp_path, caplog):
    run(tmp_path, activations="tanh")
    study = run(tmp_path, model__width=4, optimizer__momentum=0.5)
    assert "model.width, optimizer.momentum" in caplog.text and "momentum" not in study.info["command"]
    assert study.model("tanh").module.activations == (aj.tanh,)  # from the earlier request


def test_a_run_whose_weights_are_not_finite_has_diverged(tmp_path):
    def root(x):
        return jax.numpy.where(x > 0, x**1.5, 0)  # its NaN gradient spoils the weights, which it then hides

    assert set(run(tmp_path, activations=[root], model__init="lecun").runs.status) == {"diverged"}
    formulas = run(tmp_path / "formulas", activations="x**1.5 if x>0 else 0,relu(x)**1.5").summary["mean"]
    assert formulas[0] > 0.7 and formulas[0] == pytest.approx(formulas[1], abs=0.005)


def test_labels_sweeps_and_an_activation_that_cannot_start(tmp_path):
    first = run(tmp_path, activations="relu,Wave=x*cos(x),1/x,elu(alpha=[0.5,2]),rrelu")
    assert first.summary.activation.tolist() == ["relu", "Wave", "elu(alpha=0.5)", "elu(alpha=2)", "rrelu"]
    assert (first.summary["mean"] > 0.5).all() and "1/x could not be started" in first.report.text
    assert (
        "Wave=x*cos(x)" in first.info["command"]
        and first.model("Wave").module.activations[0].spec == "x*cos(x)"
    )

    relabelled = run(tmp_path, report=True, activations="relu,<b>Ω=x*cos(x)")
    pd.testing.assert_frame_equal(relabelled.runs, first.runs[:4], check_exact=True)
    assert relabelled.summary.spec[1] == "x*cos(x)" and "&lt;b&gt;Ω" in relabelled.report.html


def test_patients_in_a_dataframe_stay_in_one_split_and_are_the_unit_of_the_intervals(tmp_path):
    random = np.random.default_rng(0)
    patients = pd.DataFrame(random.standard_normal((60, 8))).add_prefix("x")
    patients = patients.assign(patient_id=range(100, 160), label=random.choice(["ill", "well"], 60))
    table = patients.loc[patients.index.repeat(10)].reset_index(drop=True)
    table.iloc[:, :8] += 0.05 * random.standard_normal((600, 8))
    study = run(
        tmp_path,
        data__name="file",
        data__path=table,
        data__ignore="patient_id",
        train__epochs=30,
        train__select="last",
    )
    assert study.runs.iloc[0].filter(regex="train_.*accuracy").item() > 0.8
    assert study.report.headline.startswith("No activation beat a constant predictor")
    assert len(set(study.groups)) == 12 and "12 independent groups" in study.report.tables["summary"].caption
    assert study.summary.ci_high[0] - study.summary.ci_low[0] > 0.4
