"""An HTML page: one file with its figures inside, no script and no link to anywhere."""

import base64
from dataclasses import dataclass
from functools import cached_property

import jinja2

from activations_jax.report.figures.panels import Drawing
from activations_jax.report.style import render

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(str(__package__), "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True, eq=False)
class Page:
    template: str  # which extends frame.html
    title: str
    answer: str
    drawings: dict[str, Drawing]
    content: dict[str, object]

    @cached_property
    def images(self) -> dict[str, str]:
        # As images rather than inline SVG, so that their ids and styles touch nothing else on the page.
        return {
            stem: "data:image/svg+xml;base64," + base64.b64encode(render(drawing.figure, "svg")).decode()
            for stem, drawing in self.drawings.items()
        }

    def html(self, whole: bool) -> str:
        """A whole document, or a fragment for a notebook whose styles apply only to itself."""
        return _TEMPLATES.get_template(self.template).render(page=self, whole=whole, section=self.content)
