import shutil

import jax
import numpy as np
import pytest

import activations_jax as aj
from activations_jax.models.activation_layer import learned_values
from activations_jax.report.comparison import conclude
from activations_jax.report.figures.learned_lines import draw_learned
from activations_jax.study.results import load_results
from activations_jax.study.storage import read_arrays
from tests.studies import FIXTURES, run

BOUNDED = "swish(beta=learn(1,per='element',above=0.5))"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run(
        tmp_path_factory.mktemp("learned"),
        activations=["relu", BOUNDED],
        model__hidden="16,8",
        model__dense_activation="tanh,studied",
        train__epochs=3,
    )


def test_the_table_starts_at_the_start_and_holds_the_saved_weights_within_their_bounds(study):
    table, spec = load_results(study.workdir).learned(), aj.get(BOUNDED).spec
    assert table[["activation", "seed", "epoch", "layer", "parameter"]].to_numpy().tolist() == [
        [spec, seed, epoch, 2, "beta"] for seed in (0, 1) for epoch in range(4)
    ]
    np.testing.assert_allclose(table.query("epoch == 0")[["mean", "min", "max"]], 1, rtol=1e-6)
    for row in study.runs[study.runs.activation == spec].itertuples():
        raw = study.model(spec, seed=row.seed).variables["params"]["Layer_1"]
        beta = jax.device_get(learned_values(aj.get(spec), raw, 0)["beta"])
        (found,) = table.query(f"seed == {row.seed} and epoch == {row.epoch}")[
            ["mean", "std", "min", "max"]
        ].values
        assert beta.std() > 0.001
        np.testing.assert_allclose(found, [beta.mean(), beta.std(), beta.min(), beta.max()], rtol=1e-4)


def test_a_run_keeps_four_numbers_for_a_parameter_and_none_where_nothing_is_learned(study):
    files = load_results(study.workdir).files
    relu, swish = (read_arrays(file) for key, file in files.items() if key.seed == 0)
    assert list(relu) == ["test_scores"]
    assert swish["learned"].shape == (4, 1, 4)


def test_the_figure_has_the_mean_over_seeds_of_only_what_is_learned(study):
    results = load_results(study.workdir)
    (axes,) = draw_learned(conclude(results)).figure.axes
    np.testing.assert_allclose(axes.lines[0].get_ydata(), results.learned().groupby("epoch")["mean"].mean())


def test_without_a_series_the_saved_weights_give_their_one_epoch(study, tmp_path):
    shutil.copytree(study.workdir, tmp_path / "old")
    results, whole = load_results(tmp_path / "old"), load_results(study.workdir).learned()
    for file in results.files.values():
        np.savez(file, **read_arrays(file, ["test_scores"]))
    reported = whole.merge(study.runs[["activation", "seed", "epoch"]])
    assert len(reported) == 2 and results.learned().equals(reported)
    assert draw_learned(conclude(results)) is None


def test_folders_of_an_earlier_release_give_what_they_can():
    results = load_results(FIXTURES / "format_1")
    assert results.learned().epoch.tolist() == results.runs.query("activation == 'prelu'").epoch.tolist()
    assert load_results(FIXTURES / "format_1_own_code").learned().empty
