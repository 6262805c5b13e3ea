import re

import numpy as np

from activations_jax.analysis.single_neuron import INPUTS, LABELS, fit_xor
from activations_jax.report.xor import decision_regions, xor
from tests.legibility import faults


def test_the_summary_has_the_shares_and_a_truth_table_that_its_weights_give(tmp_path):
    text = xor("Ramp=elu(alpha=[0,1]),gcu", out=tmp_path / "xor.png")
    assert (tmp_path / "xor.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(r"^Ramp\(alpha=0\) +0%.*\nRamp\(alpha=1\) +0%", text, re.MULTILINE)
    w1, w2, bias = map(float, re.search(r"with gcu has w1 = (\S+), w2 = (\S+), b = (\S+):", text).groups())
    x1, x2, label, output, predicted = np.loadtxt(
        [row for row in text.splitlines() if row[:1] in ("+", "-")]
    ).T
    z = w1 * x1 + w2 * x2 + bias
    np.testing.assert_allclose(output, z * np.cos(z), atol=2e-3)
    assert label.tolist() == predicted.tolist() == (-x1 * x2).tolist()


def test_each_input_lies_in_the_region_of_its_class():
    figure = decision_regions([fit_xor("gcu")])
    assert faults(figure) == []
    _, positive = figure.axes[0].collections[0].get_paths()
    inside = sum(part.contains_points(INPUTS) for part in map(type(positive), positive.to_polygons())) % 2
    assert inside.tolist() == (LABELS > 0).tolist()
