"""What is run for the results page, and what is kept of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import activations_jax as aj
from activations_jax.study.config import flat
from activations_jax.study.suite_config import resolve_suite

# For a study in which the rate or the start is the very thing under test.
GIVEN_RATES = {"optimizer.tuning_trials": 0, "optimizer.tuning_seeds": 0}


@dataclass(frozen=True)
class Job:
    """A study."""

    base: str | None
    keys: Mapping[str, Any] = field(default_factory=dict)
    tables: tuple[str, ...] = ()  # kept besides the runs
    # Only an accuracy's per-example scores are small enough to keep. For others, the summary against each.
    baselines: tuple[str, ...] = ()
    setting: str = ""  # where the base is a suite
    candidates: int = 0  # of a search, whose finalists join the study

    def config(self, overrides: Mapping[str, Any] | None = None) -> Any:
        config = aj.load_config(self.base, {**self.keys, **(overrides or {})})
        return flat(resolve_suite(config)[self.setting]) if self.setting else config
