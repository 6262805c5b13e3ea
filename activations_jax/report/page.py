"""What the page of one study holds."""

import matplotlib

from activations_jax.report.comparison import Comparison
from activations_jax.report.figures.fields import draw_fields
from activations_jax.report.figures.layer_inputs import draw_inputs
from activations_jax.report.figures.layer_maps import draw_layers, layers_table, read_layers
from activations_jax.report.figures.learned_lines import draw_learned
from activations_jax.report.figures.learning_curves import draw_learning_curves, draw_rate_and_time
from activations_jax.report.figures.panels import Drawing
from activations_jax.report.figures.pictures import draw_pictures
from activations_jax.report.figures.seed_scores import draw_seeds
from activations_jax.report.figures.trend_lines import draw_trend
from activations_jax.report.figures.trial_maps import draw_trials
from activations_jax.report.frame import Page
from activations_jax.report.headline import headline, notes
from activations_jax.report.methods import methods
from activations_jax.report.published_gaps import published_table
from activations_jax.report.sensitivity import sensitivity_table
from activations_jax.report.style import STYLE, colours
from activations_jax.report.summaries import commands, setup_table, summary_table
from activations_jax.report.trends import along_sweeps


def study_page(comparison: Comparison) -> Page:
    layers = read_layers(comparison)
    with matplotlib.rc_context(STYLE):
        sweeps = along_sweeps({"": comparison}, comparison.baseline)
        scores = _drawn(
            seeds=draw_seeds(comparison),
            **{trend.stem: draw_trend(trend, comparison.names) for trend in sweeps},
            pictures=draw_pictures(comparison) or draw_fields(comparison),
            trials=draw_trials(comparison),
            learning_curves=draw_learning_curves(comparison),
            rate_and_time=draw_rate_and_time(comparison),
            learned=draw_learned(comparison),
        )
        why = (
            _drawn(layers=draw_layers(layers), inputs=draw_inputs(comparison, list(layers))) if layers else {}
        )
    content = {
        "notes": notes(comparison),
        "table": summary_table(comparison),
        "published": published_table(comparison),
        "colours": colours(comparison.results.entries),
        "sensitivity": sensitivity_table(comparison),
        "samples": _samples(comparison),
        "figures": list(scores),
        "why_table": layers_table(layers) if layers else None,
        "why_figures": list(why),
        "methods": methods(comparison),
        "command": commands(comparison),
        "setup": setup_table(comparison),
    }
    return Page("page.html", comparison.results.record.name, headline(comparison), scores | why, content)


def _drawn(**drawings: Drawing | None) -> dict[str, Drawing]:
    return {stem: drawing for stem, drawing in drawings.items() if drawing}


def _samples(comparison: Comparison) -> dict[str, tuple[str, str]]:
    """By activation, a prompt and how one of its runs went on from there."""
    results, samples = comparison.results, {}
    for prompt in map(str, results.data_arrays("prompt").values()):
        for name in comparison.names:
            for sample in map(str, results.arrays(comparison.example(name), "sample").values()):
                samples[name] = prompt, sample.removeprefix(prompt)
    return samples
