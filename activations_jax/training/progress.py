"""How far a group of runs has come: all that a checkpoint must hold."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.models.initializers import Variables
from activations_jax.training import devices
from activations_jax.training.loop import State

Arrays = dict[str, np.ndarray]
HISTORY = ("seconds", "train_loss", "validation_loss", "validation_score")


@dataclass
class Progress:
    state: State  # on the devices
    selected_variables: Variables
    selected_epoch: np.ndarray  # per run, counted from 0
    history: np.ndarray  # (epochs, runs, HISTORY); NaN from the epoch in which a run diverged
    step: int = 0
    seconds: float = 0.0
    probes: list[Arrays] = field(default_factory=list)

    @classmethod
    def at_start(cls, state: State, epochs: int, runs: int) -> "Progress":
        history = np.full((epochs, runs, len(HISTORY)), np.nan)
        return cls(state, devices.fetch(state.variables), np.zeros(runs, int), history)

    def to_arrays(self) -> Arrays:
        trees = devices.fetch(self.state), self.selected_variables
        saved = {
            "leaves": {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(trees))},
            "probes": {str(index): probe for index, probe in enumerate(self.probes)},
            **{
                name: np.array(getattr(self, name))
                for name in ("selected_epoch", "history", "step", "seconds")
            },
        }
        return flatten_dict(saved, sep="-")

    def resumed(self, arrays: Arrays) -> "Progress":
        """The progress that `to_arrays` saved, for a group like this one."""
        saved = unflatten_dict(arrays, sep="-")
        structure = jax.tree.structure((self.state, self.selected_variables))
        state, selected = jax.tree.unflatten(structure, _in_order(saved["leaves"]))
        return Progress(
            devices.replicate(state), selected, np.array(saved["selected_epoch"]), np.array(saved["history"]),
            int(saved["step"]), float(saved["seconds"]), _in_order(saved.get("probes", {})),
        )  # fmt: skip


def _in_order(numbered: dict[str, Any]) -> list[Any]:
    return [numbered[key] for key in sorted(numbered, key=int)]
