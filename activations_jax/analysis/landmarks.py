"""Finds features of a function that can only be sampled: peaks, jumps and the ends of intervals."""

from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]
Interval = tuple[float, float]

REACH = 100.0
FARTHEST = 1e10  # beyond it, rounding would swamp a formula such as |x + 1| − |x − 1|
STEP = 2.0**-8
CORE = np.arange(-REACH, REACH + STEP, STEP)
TAIL = np.geomspace(REACH, FARTHEST, 8001)[1:]
EVERYWHERE = np.concatenate([-TAIL[::-1], CORE, TAIL])

_MOST_CANDIDATES = 1024
_ROUNDS = 10


def peaks(scores: np.ndarray, above: float | np.ndarray = -np.inf) -> np.ndarray:
    """The indices of the local maxima of scores on CORE, or those nearest to 0 if there are very many."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    before, here, after = scores[:-2], scores[1:-1], scores[2:]
    is_peak = (
        (here >= np.maximum(before, after)) & (here > np.minimum(before, after)) & (scores > above)[1:-1]
    )
    found = np.flatnonzero(is_peak) + 1
    return np.sort(found[np.argsort(np.abs(CORE[found]), kind="stable")[:_MOST_CANDIDATES]])


def zoom(score: Function, x: np.ndarray) -> np.ndarray:
    """Climbs from each of `x` to the highest score within a few steps, on grids 8 times finer each round.

    `score` takes rows of evenly spaced points. Returns the places after each round.
    """
    # Stable sorting by distance from the middle makes a tie stay where it is.
    offsets = np.arange(-16, 17)
    nearest_first = np.argsort(np.abs(offsets), kind="stable")
    places = []
    for level in range(1, _ROUNDS + 1):
        rows = x[:, None] + offsets * STEP / 8**level
        scores = score(rows)[:, nearest_first]
        x = rows[np.arange(len(x)), nearest_first[np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)]]
        places.append(x)
    return np.array(places)


def jumps(f: Function) -> np.ndarray:
    """Where f is discontinuous: the gap across the point does not close as the two sides come nearer."""

    def roughness(x: np.ndarray) -> np.ndarray:
        bends = np.abs(np.diff(f(x), 2, axis=-1))
        return np.pad(bends, [(0, 0)] * (x.ndim - 1) + [(1, 1)])

    x = zoom(roughness, CORE[peaks(roughness(CORE), above=1e-9 * np.maximum(1, np.abs(f(CORE))))])[-1]
    (far_left, left), (far_right, right) = (f(x + side * np.array([[1e-7], [1e-10]])) for side in (-1, 1))
    gap = np.abs(right - left)
    return distinct(
        x[(gap > 1e-6 * np.maximum(1, np.abs(left))) & (gap > 0.9 * np.abs(far_right - far_left))]
    )


def runs(flags: np.ndarray) -> np.ndarray:
    """The first and last index of each run of true flags, a run to a row."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes.reshape(-1, 2) - [0, 1]


def intervals(holds: Function, x: np.ndarray, flags: np.ndarray) -> tuple[Interval, ...]:
    """The runs of `flags` over `x`, with their ends sharpened on `holds`.

    A run that reaches an end of `x` goes on for ever. Others count only if they come within REACH.
    """
    ends = runs(flags)
    at_edge = ends == [0, len(x) - 1]
    wanted = at_edge.any(axis=1) | ((x[ends[:, 0]] <= REACH) & (x[ends[:, 1]] >= -REACH))
    ends, at_edge = ends[wanted], at_edge[wanted]
    sharp = border(holds, x[ends], x[np.clip(np.add(ends, [-1, 1]), 0, len(x) - 1)])
    return tuple((low, high) for low, high in tidy(np.where(at_edge, [-np.inf, np.inf], sharp)).tolist())


def border(holds: Function, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The last place where `holds` is true on the way from each of `inside` to `outside`, by bisection."""
    for _ in range(32 if inside.size else 0):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside


def distinct(x: np.ndarray) -> np.ndarray:
    """Sorted, with one of each cluster that several searches converged on."""
    x = np.sort(tidy(x))
    return x[np.diff(x, prepend=-np.inf) > 1e-4]


def tidy(x: np.ndarray) -> np.ndarray:
    """Without the digits that a search cannot vouch for, and without −0."""
    return np.round(x, 8) + 0.0
