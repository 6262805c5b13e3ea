"""What every figure must be to go into a column of a paper."""

import itertools
from unittest import mock

import numpy as np
from matplotlib.cbook import is_math_text
from matplotlib.text import Text

COLUMN = 3.3  # inches


def faults(figure):
    """Text that is too small, cut off or on other text, and panels without data."""
    drawn, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = text.get_window_extent(renderer)

    with mock.patch.object(Text, "draw", note):
        figure.draw_without_rendering()
    found = [] if drawn and figure.axes else ["nothing is drawn"]
    for text, box in drawn.items():
        shrunk = 0.7 if is_math_text(text.get_text()) else 1  # as exponents are
        if text.get_fontsize() * shrunk * COLUMN / figure.get_figwidth() < 7:
            found.append(f"{text.get_text()!r} is too small")
        if not all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()):
            found.append(f"{text.get_text()!r} is cut off")
    for (one, box), (other, other_box) in itertools.combinations(drawn.items(), 2):
        if box.padded(-0.5).overlaps(other_box.padded(-0.5)):
            found.append(f"{one.get_text()!r} is on {other.get_text()!r}")
    return found + [f"panel {n} is empty" for n, axes in enumerate(figure.axes) if not _has_data(axes)]


def _has_data(axes):
    """A rule or a colour bar is no data, and a line needs two points or a marker."""

    def shows(line):
        points = axes.transData.transform(line.get_xydata())
        inside = sum(
            axes.bbox.padded(1).contains(*point) for point in points[np.isfinite(points).all(1)][:200]
        )
        return inside > (line.get_marker() in ("", "None"))

    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    images = [image for image in axes.images if image.get_transform() == axes.transData]
    return (
        any(map(shows, lines)) or any(np.ma.count(each.get_array()) for each in images) or bool(axes.patches)
    )


def assert_fit_for_a_column(figures):
    assert figures
    assert {name: found for name, figure in figures.items() if (found := faults(figure))} == {}
