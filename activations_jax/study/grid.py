"""Which runs a study consists of."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from activations_jax.study.keys import RunKey, rows_of
from activations_jax.study.selection import chosen_rates


@dataclass(frozen=True)
class Grid:
    """The first `tuning_seeds` try every rate, and the other seeds only the best. With 0, all seeds tune."""

    activations: Sequence[str]
    learning_rates: Sequence[float]
    seeds: Sequence[int]
    tuning_seeds: int = 0

    @classmethod
    def of_config(cls, config: Mapping[str, Any]) -> "Grid":
        """From the `config` of study.json."""
        first, optimizer = config["first_seed"], config["optimizer"]
        rates = [float(rate) for rate in optimizer["learning_rates"]]
        seeds = list(range(first, first + config["seeds"]))
        return cls(config["activations"], rates, seeds, optimizer.get("tuning_seeds", 0))

    @classmethod
    def of_request(cls, request: Mapping[str, Any]) -> "Grid":
        """From one of the `requests` of study.json."""
        return cls(**{each.name: request[each.name] for each in fields(cls) if each.name in request})

    def stages(self, activation: str, finished: pd.DataFrame, metric: str) -> list[list[RunKey]]:
        """An activation's tuning runs, then its others. Their rate is final once the tuning is finished."""
        count = self.tuning_seeds or len(self.seeds)
        tuning = list(itertools.product([activation], self.learning_rates, self.seeds[:count]))
        if count >= len(self.seeds):
            return [tuning]
        tried = rows_of(finished, tuning)
        best = chosen_rates(tried, metric)[activation] if len(tried) else self.learning_rates[0]
        return [tuning, [(activation, best, seed) for seed in self.seeds[count:]]]

    def runs(self, finished: pd.DataFrame, metric: str) -> list[RunKey]:
        stages = (stage for name in self.activations for stage in self.stages(name, finished, metric))
        return list(itertools.chain.from_iterable(stages))
