"""The HTML page: one file with its figures inside, no script and no link to anywhere."""

import base64
from functools import cached_property
from importlib import resources

import jinja2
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
from activations_jax.report.figures.trial_maps import draw_trials
from activations_jax.report.headline import headline, notes
from activations_jax.report.markup import Table
from activations_jax.report.published_gaps import published_table
from activations_jax.report.sensitivity import sensitivity_table
from activations_jax.report.style import STYLE, colours, render
from activations_jax.report.summaries import setup_table, summary_table


class Page:
    def __init__(self, answer: str, settings: dict[str, Comparison], counts: Table | None) -> None:
        self.answer, self.counts = answer, counts
        self.drawings: dict[str, Drawing] = {}
        with matplotlib.rc_context(STYLE):
            self.sections = [
                self._section(title, comparison, f"_{number}" if counts else "")
                for number, (title, comparison) in enumerate(settings.items(), 1)
            ]

    def _section(self, title: str, comparison: Comparison, suffix: str) -> dict[str, object]:
        """One of several settings gets only its first figure; its own folder's report has the rest."""
        scores: dict[str, Drawing | None] = {"seeds": draw_seeds(comparison)}
        why: dict[str, Drawing] = {}
        layers = {} if self.counts else read_layers(comparison)
        if not self.counts:
            scores["pictures"] = draw_pictures(comparison) or draw_fields(comparison)
            scores["trials"] = draw_trials(comparison)
            scores["learning_curves"] = draw_learning_curves(comparison)
            scores["rate_and_time"] = draw_rate_and_time(comparison)
            scores["learned"] = draw_learned(comparison)
        if layers:
            probed = {"layers": draw_layers(layers), "inputs": draw_inputs(comparison, list(layers))}
            why = {stem: drawing for stem, drawing in probed.items() if drawing}
        drawn = {stem + suffix: drawing for stem, drawing in scores.items() if drawing}
        self.drawings |= drawn | why
        return {
            "title": title,
            "headline": headline(comparison),
            "notes": notes(comparison),
            "table": summary_table(comparison),
            "published": published_table(comparison),
            "colours": colours(comparison.results.entries),
            "sensitivity": sensitivity_table(comparison),
            "samples": {} if self.counts else _samples(comparison),
            "figures": list(drawn),
            "why_table": layers_table(layers) if layers else None,
            "why_figures": list(why),
            "command": "\n".join(dict.fromkeys(each.record.command for each in comparison.results.folders)),
            "setup": setup_table(comparison),
        }

    @cached_property
    def images(self) -> dict[str, str]:
        # As images rather than inline SVG, so that their ids and styles touch nothing else on the page.
        return {
            stem: "data:image/svg+xml;base64," + base64.b64encode(render(drawing.figure, "svg")).decode()
            for stem, drawing in self.drawings.items()
        }

    def html(self, whole: bool) -> str:
        """A whole document, or a fragment for a notebook whose styles apply only to itself."""
        source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        template = jinja2.Template(
            source, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
        )
        return template.render(page=self, whole=whole)


def _samples(comparison: Comparison) -> dict[str, tuple[str, str]]:
    """By activation, a prompt and how one of its runs went on from there."""
    results, samples = comparison.results, {}
    for prompt in map(str, results.data_arrays("prompt").values()):
        for name in comparison.names:
            for sample in map(str, results.arrays(comparison.example(name), "sample").values()):
                samples[name] = prompt, sample.removeprefix(prompt)
    return samples
