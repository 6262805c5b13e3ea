"""Compiling each activation's programs while the one before it trains, and keeping them between processes."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import platformdirs

from activations_jax.study.plan import Candidate
from activations_jax.training.devices import Layout
from activations_jax.training.programs import Programs

CACHE_BYTES = 2**30


class Compiler(ThreadPoolExecutor):
    """It stays one activation ahead of those that it was told to expect."""

    def __init__(self, expected: Sequence[tuple[Candidate, Layout]]):
        super().__init__(1)
        self._after = {each.spec: later for (each, _), later in itertools.pairwise(expected)}
        self._begun: dict[str, Future[Programs]] = {}

    def programs(self, candidate: Candidate, layout: Layout) -> Programs:
        begun = self._begun.pop(candidate.spec, None)
        programs = begun.result() if begun else _programs(candidate, layout)
        programs.warm_up()
        if later := self._after.get(candidate.spec):
            self._begun[later[0].spec] = self.submit(_programs, *later)
        return programs


def use_compilation_cache() -> None:
    """Keep compiled programs between processes, unless the user has set up JAX's cache already."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("activations_jax"))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def _programs(candidate: Candidate, layout: Layout) -> Programs:
    return Programs(candidate.learner, candidate.capacity, layout)
