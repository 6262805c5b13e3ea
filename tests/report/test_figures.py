import numpy as np
import pytest
from matplotlib.figure import Figure

from activations_jax.errors import UsageError
from activations_jax.report.comparison import conclude
from activations_jax.report.figures.layer_inputs import draw_inputs
from activations_jax.report.figures.layer_maps import layers_table, read_layers
from activations_jax.report.figures.learning_curves import draw_learning_curves
from activations_jax.report.figures.pictures import draw_pictures
from activations_jax.report.figures.seed_scores import draw_seeds
from activations_jax.report.figures.trial_maps import draw_trials
from activations_jax.report.report import build_report
from activations_jax.report.style import colours, save
from activations_jax.study.results import load_results
from tests.work_folders import write_folder


def comparison_of(folder, skills, **changes):
    return conclude(load_results(write_folder(folder, skills, rates=[0.01], scales=[1.0], **changes)))


def first_seed_diverges(activation, rate, seed):
    return seed == 0


def test_colours_are_distinct_and_the_usual_ones_stay_put():
    many = colours([f"a{i}" for i in range(18)] + ["mish", "relu"])
    assert len(set(many.values())) == 20
    assert colours(["relu", "mish"]).items() <= many.items()


def test_saving_follows_the_suffix(tmp_path):
    for suffix, start in {"PNG": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items():
        save(Figure(), tmp_path / "new" / f"a.{suffix}")
        assert (tmp_path / "new" / f"a.{suffix}").read_bytes().startswith(start)
    with pytest.raises(UsageError, match=r"\.png, \.svg or \.pdf"):
        save(Figure(), tmp_path / "a.txt")


def test_every_seed_is_a_point_within_the_axes(tmp_path):
    comparison = comparison_of(tmp_path, {"relu": 2.0, "gcu": 1.0}, diverges=first_seed_diverges)
    axes = draw_seeds(comparison).figure.axes[0]
    points = np.concatenate([line.get_xdata() for line in axes.lines if line.get_marker() in "ox"])
    assert sorted(points) == sorted(comparison.runs.test_accuracy)
    assert axes.get_xlim()[0] < 0.1 < points.max() < axes.get_xlim()[1]


def test_a_diverged_run_stays_in_the_learning_curve(tmp_path):
    comparison = comparison_of(tmp_path, {"relu": 2.0}, diverges=first_seed_diverges)
    (line,) = draw_learning_curves(comparison).figure.axes[1].lines
    survivors = comparison.results.history.query("epoch == 8").validation_accuracy
    assert line.get_xdata().tolist() == [1, 2, 3, 5, 8]
    assert line.get_ydata()[-1] == pytest.approx((survivors.sum() + 0.1) / 5)


def test_twenty_activations_share_panels_six_at_most_with_the_baseline(tmp_path):
    comparison = comparison_of(tmp_path, {f"a{i}": 1.0 for i in range(20)}, seeds=[0])
    panels = [
        [line.get_label() for line in axes.lines]
        for axes in draw_learning_curves(comparison).figure.axes[::2]
    ]
    assert all(names[0] == "a0" and len(names) <= 6 for names in panels)
    assert [name for names in panels for name in names[1:]] == comparison.names[1:]


def test_planted_dead_units_and_a_vanishing_gradient_are_reported(tmp_path):
    comparison = comparison_of(
        tmp_path, {"relu": 1.0, "sigmoid": 1.0}, layers=7, diverges=first_seed_diverges
    )
    assert layers_table(read_layers(comparison)).rows == [
        ["relu", "40.0% in layer 2", "none", "1", "1"],
        ["sigmoid", "none", "87.5% in layer 7", "1e-06", "1e-06"],
    ]


def test_a_function_without_a_curve_is_not_called_diverged(tmp_path):
    comparison = comparison_of(tmp_path, {"softmax": 1.0}, seeds=[0])
    (path,) = tmp_path.glob("arrays/softmax*")
    arrays = comparison.results.arrays(("softmax", 0.01, 0, 1.0))
    np.savez(path, **arrays | {name: arrays[name] * np.nan for name in ("dead", "saturated", "curve_start")})
    assert layers_table(read_layers(comparison)).rows == [["softmax", "not defined", "not defined", "1", "1"]]


def test_the_learned_shape_is_drawn_over_the_first(tmp_path):
    comparison = comparison_of(tmp_path, {"prelu": 1.0}, layers=1, seeds=[0])
    start, learned = draw_inputs(comparison, ["prelu"]).figure.axes[0].lines
    assert (start.get_ydata()[0], learned.get_ydata()[0]) == pytest.approx((-4 * 0.25, -4 * 0.1))


def test_the_fitted_images_stand_beside_the_original(tmp_path):
    comparison = comparison_of(tmp_path, {"relu": 1.0, "sine": 3.0}, metric="rmse", picture=True)
    original, _, sine = draw_pictures(comparison).figure.axes
    assert original.get_title() == "original"
    fitted = comparison.results.arrays(("sine", 0.01, 0, 1.0))["picture"]
    np.testing.assert_array_equal(sine.images[0].get_array(), fitted)


@pytest.mark.filterwarnings("error")
def test_a_model_without_activations_still_has_a_page(tmp_path):
    write_folder(tmp_path, {"relu": 1.0}, rates=[0.01], scales=[1.0], seeds=[0], layers=0, epochs=[1])
    assert build_report(load_results(tmp_path)).html.count("<img") == 3


def test_the_map_shows_every_trial_and_frames_the_chosen_one(tmp_path):
    write_folder(tmp_path, {"relu": 2.0}, seeds=[0, 1], diverges=lambda name, rate, seed: rate == 0.1)
    comparison = conclude(load_results(tmp_path))
    (axes,) = draw_trials(comparison).figure.axes
    rates, scales = (
        [tick.get_text() for tick in ticks] for ticks in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    cells = {
        (rates[text.get_position()[0]], scales[text.get_position()[1]]): text.get_text()
        for text in axes.texts
    }
    means = comparison.runs.groupby(["learning_rate", "init_scale"]).validation_accuracy.mean()
    assert cells == {
        (f"{rate:g}", f"{scale:g}"): "×" if rate == 0.1 else f"{100 * mean:.1f}"
        for (rate, scale), mean in means.items()
    }
    (framed,) = (patch for patch in axes.patches if patch.get_edgecolor()[3])
    assert framed.get_center() == pytest.approx((rates.index("0.01"), scales.index("1")))
