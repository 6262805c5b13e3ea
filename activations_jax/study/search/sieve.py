"""A cheap look at formulas before any is trained: is it new, could it train, and what scale suits it?"""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import jax
import numpy as np

from activations_jax.analysis.analysis_device import in_float64
from activations_jax.analysis.gains import SCALE_POINTS, scale_of_slopes
from activations_jax.analysis.likeness import NORMAL_POINTS, size
from activations_jax.functions.formulas.interpreter import encode, interpret
from activations_jax.functions.formulas.printing import to_text
from activations_jax.functions.formulas.tree import Node
from activations_jax.study.search.grammar import shortenings, size_of

AT_ONCE = 64
RELU_SIZE = 0.5**0.5  # of its outputs on normal inputs, to which the starting weights are fitted
TELLING_POINTS = np.sinh(np.linspace(-2.9, 3, 24))  # from −9 to 10, and none of them round
WIDE_POINTS = np.arange(-120, 121) / 20
# Where a formula of these constants is likeliest to divide by zero or to overflow.
AWKWARD_POINTS = np.concatenate([WIDE_POINTS, [-100, 100]])
LARGEST = 1e30
# As multiples of a function's root mean square on normal inputs:
LEAST_BEND = 0.02  # its distance from the nearest straight line
SLOPES = 0.05, 10  # the root mean square of its slope
LARGEST_TAIL = 100  # its value within six standard deviations


@dataclass(frozen=True, slots=True)
class Contender:
    """A formula f, which is trained as output_scale · f(input_scale · x)."""

    tree: Node
    formula: str
    size: int
    input_scale: float
    output_scale: float
    fault: str  # why it cannot train, if it cannot

    @property
    def program(self) -> np.ndarray:
        return encode(self.tree, self.input_scale, self.output_scale)


class Sieve:
    """It remembers every function that it has let through or found fault with."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def distinct(self, trees: Iterable[Node]) -> Iterator[Contender]:
        """Without those seen before, or that a shortening computes too. Units make no difference."""
        for some in itertools.batched(trees, AT_ONCE):
            marks = _marks([encode(tree) for tree in some])
            new = {mark: tree for mark, tree in zip(marks, some, strict=True) if mark not in self._seen}
            shorter = [list(map(encode, shortenings(tree))) for tree in new.values()]
            of_shorter = iter(_marks(list(itertools.chain(*shorter))))
            kept = {
                mark: tree
                for (mark, tree), each in zip(new.items(), shorter, strict=True)
                if mark not in list(itertools.islice(of_shorter, len(each)))
            }
            contenders = _scaled(list(kept.values()))
            for mark, scaled, each in zip(
                kept, _marks([c.program for c in contenders]), contenders, strict=True
            ):
                if not self._seen & {mark, scaled}:
                    self._seen |= {mark, scaled}
                    yield each


def sampled(programs: Sequence[np.ndarray], x: np.ndarray) -> np.ndarray:
    """Values and slopes, as (2, programs, *x.shape), in float64."""
    found = [np.zeros((2, 0, *x.shape))]
    with in_float64():
        for first in range(0, len(programs), AT_ONCE):
            some = np.zeros((AT_ONCE, *programs[0].shape))
            some[: len(programs) - first] = programs[first : first + AT_ONCE]
            found.append(np.array(_sample(some, x))[:, : len(programs) - first])
    return np.concatenate(found, axis=1)


@jax.jit
def _sample(programs: jax.Array, x: jax.Array) -> list[jax.Array]:
    return jax.lax.map(lambda program: interpret(1, program, x), programs)


@np.errstate(all="ignore")
def _marks(programs: Sequence[np.ndarray]) -> list[bytes]:
    """Equal for two that differ by a positive factor at most."""
    values = sampled(programs, TELLING_POINTS)[0]
    typical = np.abs(values[:, np.abs(TELLING_POINTS) < 3]).mean(axis=1, keepdims=True)
    rounded = np.nan_to_num(np.arcsinh(values / typical), nan=0).round(6) + 0  # the sum turns −0 into 0
    return [hashlib.blake2b(row.tobytes(), digest_size=12).digest() for row in rounded]


@np.errstate(all="ignore")
def _scaled(trees: Sequence[Node]) -> list[Contender]:
    plain = list(map(encode, trees))
    scales = list(map(scale_of_slopes, sampled(plain, SCALE_POINTS)[1]))
    is_finite = (np.abs(sampled(plain, AWKWARD_POINTS)) < LARGEST).all(axis=(0, 2))
    values, slopes = sampled(list(map(encode, trees, scales)), np.concatenate([NORMAL_POINTS, WIDE_POINTS]))
    sizes = size(values[:, : len(NORMAL_POINTS)])
    faults = np.where(
        is_finite, list(map(_fault, values / sizes[:, None], slopes / sizes[:, None])), "not finite"
    ).tolist()
    fields = map(to_text, trees), map(size_of, trees), scales, np.nan_to_num(RELU_SIZE / sizes), faults
    return list(map(Contender, trees, *fields))


def _fault(values: np.ndarray, slopes: np.ndarray) -> str:
    """From a function of unit size."""
    (usual, tails), slope = np.split(values, [len(NORMAL_POINTS)]), size(slopes[: len(NORMAL_POINTS)])
    if not np.isfinite(values.sum() + slope):
        return "not finite"
    if slope < SLOPES[0]:
        return "flat"
    if slope > SLOPES[1] or np.abs(tails).max() > LARGEST_TAIL:
        return "too steep"
    line = usual.mean() + NORMAL_POINTS * (usual @ NORMAL_POINTS) / (NORMAL_POINTS @ NORMAL_POINTS)
    return "linear" if size(usual - line) < LEAST_BEND else ""
