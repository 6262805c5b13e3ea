import jax.numpy as jnp
import numpy as np
import pytest

from activations_jax.errors import UsageError
from activations_jax.functions import define
from activations_jax.report.curves import plot
from tests.legibility import assert_fit_for_a_column


def test_an_overlay_holds_the_values_and_the_derivatives():
    values, slopes = plot("relu", "x*cos(2*x)", limits=(-2, 3)).axes
    x, y = values.lines[1].get_data()
    np.testing.assert_allclose(y, x * np.cos(2 * x), atol=1e-12)
    np.testing.assert_allclose(slopes.lines[1].get_ydata(), np.cos(2 * x) - 2 * x * np.sin(2 * x), atol=1e-12)
    assert (x[0], x[-1]) == values.get_xlim() == (-2, 3)


def test_a_grid_has_a_panel_each_and_takes_functions_over_an_axis():
    relu, softmax = plot("relu", "softmax", grid=True).axes
    assert (relu.get_title(), softmax.get_title()) == ("relu", "softmax of (1, x)")
    x, y = softmax.lines[0].get_data()
    np.testing.assert_allclose(y, np.exp(x) / (np.e + np.exp(x)))


def test_an_overlay_and_a_grid_fit_a_column():
    specs = (
        "relu",
        "A label that is far too long for the legend of a figure in one column=x*cos(2*x)",
        "softmax",
    )
    assert_fit_for_a_column({grid: plot(*specs, grid=grid) for grid in (False, True)})


def test_labels_are_shown_and_a_sweep_has_a_line_for_each_value():
    figure = plot("Ramp=relu", "S=swish(beta=[0,2])")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Ramp", "S(beta=0)", "S(beta=2)"]
    x, y = figure.axes[0].lines[1].get_data()
    np.testing.assert_allclose(y, x / 2)


def test_no_line_crosses_a_pole_and_the_rest_stays_readable():
    axes = plot("1/(x - 0.3337)").axes[0]
    y = axes.lines[0].get_ydata()
    assert not (y[:-1] * y[1:] < 0).any()
    assert axes.get_ylim()[1] < 10


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")])
def test_formats_and_a_name_that_looks_like_mathtext(tmp_path, name, start):
    figure = plot(define(jnp.sin, name=r"_$\broken$"), out=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert "broken" in figure.legends[0].get_texts()[0].get_text()


@pytest.mark.parametrize("limits", [(1, 1), (2, -2), (0, np.inf), (np.nan, 1)])
def test_bad_limits(limits):
    with pytest.raises(UsageError, match="limits"):
        plot("relu", limits=limits)
