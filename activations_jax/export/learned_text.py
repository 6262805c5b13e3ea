"""A learned parameter in words."""

from collections.abc import Callable

from activations_jax.functions import Learn
from activations_jax.functions.parameters import spell


def how_learned(learn: Learn, number: Callable[[str], str] = str) -> str:
    bound = "" if learn.above is None else f", and kept above {number(spell(learn.above))}"
    return f"learned per {learn.per} from {number(spell(learn.start))}{bound}"
