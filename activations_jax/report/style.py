"""What all figures share: colours, type, safe labels and saving."""

import io
import itertools
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from activations_jax.errors import UsageError
from activations_jax.study.storage import write_atomically

WIDTH = 3.25  # inches: the narrowest of the usual columns, so that no paper has to shrink a figure
SMALLEST_TYPE = 7  # points. Mathtext's exponents would fall below it, so ticks are plain numbers
PIXELS_PER_INCH = 150  # on a screen, where the smallest type is then as large as the text around it

STYLE: dict[Any, Any] = {
    "font.size": SMALLEST_TYPE,
    "axes.titlesize": 7.5,
    "axes.titlepad": 3,
    "axes.titley": 1.0,  # or matplotlib measures every tick to place the title
    "axes.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "image.composite_image": False,  # joined images get dark seams in a PDF
    "legend.columnspacing": 1.2,
    "legend.fontsize": SMALLEST_TYPE,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "savefig.bbox": None,
    "savefig.dpi": 300,
    "svg.hashsalt": "activations_jax",  # the same figure gives the same bytes
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.usetex": False,
    "text.parse_math": True,  # `plain` escapes for it
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "labelsize": SMALLEST_TYPE,
            "major.size": 2,
            "major.width": 0.6,
            "major.pad": 2,
        }.items()
    },
}

# Okabe and Ito's colours for colour-blind readers, less the yellow that fades on white, then Paul Tol's.
# Nobody can tell twenty colours apart, so figures of many activations also give each its own row or panel.
_PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
    "#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#117733", "#cc6677",
    "#997700", "#6699cc", "#663333", "#ee3377", "#225555", "#ee7733",
)  # fmt: skip
_USUAL = dict(zip(("relu", "gcu", "prelu", "mish", "swish"), _PALETTE, strict=False))

# Without a date, the same figure gives the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}

# Embedding one of matplotlib's own fonts in a PDF would complain of that font's date.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


class StyledFigure(Figure):
    """Keeps the style wherever it is drawn or saved, and shows in a notebook that has not loaded pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        with matplotlib.rc_context(STYLE):  # ticks are made only now
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render(self, "png"), {"width": round(PIXELS_PER_INCH * self.get_figwidth())}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name. The most studied activations keep theirs in every figure of every study."""
    names = list(dict.fromkeys(names))
    taken = {_USUAL[name] for name in names if name in _USUAL}
    free = itertools.cycle(colour for colour in _PALETTE if colour not in taken)
    return {name: _USUAL.get(name) or next(free) for name in names}


def plain(text: str) -> str:
    """A label that matplotlib draws as it is: no mathtext, and no leading underscore for a legend to skip."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def render(figure: Figure, kind: str) -> bytes:
    """The figure as the content of a png, svg or pdf file."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(buffer, format=kind, metadata=_METADATA[kind])
    return buffer.getvalue()


def save(figure: Figure, path: str | Path) -> None:
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise UsageError(f"Cannot save a figure as {path.name!r}. End the name with .png, .svg or .pdf.")
    content = render(figure, kind)
    try:
        write_atomically(path, content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
