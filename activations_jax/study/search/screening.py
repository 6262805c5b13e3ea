"""Training formulas as data, through the one step and loop. Only the validation split is scored."""

import dataclasses
import math
from collections.abc import Sequence

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from activations_jax.analysis.likeness import NORMAL_POINTS, size
from activations_jax.functions.formulas.interpreter import INTERPRETED, encode, running, unary
from activations_jax.functions.formulas.tree import X
from activations_jax.models.build import build_model
from activations_jax.models.initializers import Initializer, Variables
from activations_jax.study.plan import Plan, require_studied
from activations_jax.study.search.sieve import Contender, sampled
from activations_jax.training.capacity import MOST_RUNS, measure_capacity
from activations_jax.training.devices import Layout
from activations_jax.training.global_batch import GlobalBatch
from activations_jax.training.loop import Progress, Stopwatch, train
from activations_jax.training.programs import Programs
from activations_jax.training.step import Learner

RELU = encode(unary("relu", X))
# A group is saved as a whole, and a short one is padded. So it has at most these runs, or this work.
GROUP, WORK_OF_A_GROUP = 64, 2e11


class WithFormula(nn.Module):
    """Any model, with its activation's program among its variables."""

    model: nn.Module

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        with running(self.variable("formula", "program", lambda: np.float32(RELU)).value):
            return self.model(x, train)


class Screen:
    """Making one compiles, once for all formulas."""

    def __init__(self, plan: Plan):
        settings, task = plan.settings, plan.task
        model = WithFormula(build_model(settings.model, INTERPRETED, task.one_input.shape[1:], task.outputs))
        initializer = Initializer(model, task.one_input, settings.model.init)
        require_studied(INTERPRETED, initializer, "search for")
        recipe = dataclasses.replace(settings.train, diagnostics=False, select="last")
        learner = Learner(model, initializer, task, settings.optimizer, recipe, GlobalBatch())
        capacity = measure_capacity(model, task, initializer.shapes, MOST_RUNS * jax.device_count())
        affordable = max(int(WORK_OF_A_GROUP / (capacity.operations * learner.steps)), 1)
        runs = min(capacity.runs, math.ceil(GROUP / capacity.devices), affordable)
        # A device takes its runs in turn, so that a call is longer than a vmap's.
        capacity = dataclasses.replace(capacity, steps=min(capacity.steps, max(capacity.steps // runs, 32)))
        self.layout = Layout(capacity.devices, runs, one_by_one=True)
        self._programs = Programs(learner, capacity, self.layout)
        self._scale = 1.0 if settings.model.init_scale == "auto" else settings.model.init_scale

    def scores(
        self, contenders: Sequence[Contender], rates: Sequence[float], seed: int, epochs: int
    ) -> np.ndarray:
        """The validation loss and score of up to a group's runs after `epochs`; NaN for one that diverged."""
        layout, programs, places = self.layout, self._programs, np.arange(self.layout.runs)
        # Dealt out in turn, so that a short group still reaches every device.
        places = places.reshape(-1, layout.devices).T.ravel()
        taken = np.minimum(places, len(contenders) - 1).tolist()
        group, seeds = [contenders[place].program for place in taken], [seed] * layout.runs
        state = programs.start([rates[place] for place in taken], [self._scale] * layout.runs, seeds)
        variables = self._suited(layout.fetch(state.variables), group)
        progress = Progress.at_start(layout, state._replace(variables=layout.spread(variables)), epochs)
        for _ in train(programs, seeds, layout.runs, progress, None, Stopwatch()):
            if progress.step == epochs * programs.task.steps_per_epoch:
                break
        return progress.history[-1, np.argsort(places)[: len(contenders)], 2:]

    def _suited(self, variables: Variables, group: Sequence[np.ndarray]) -> Variables:
        """A program passes on as much as ReLU does from inputs of unit variance, but not from wider ones."""
        parameters = flatten_dict(variables["params"])
        for path, variance in self._programs.learner.initializer.fitted_to_wide_inputs(INTERPRETED).items():
            of_relu, *sizes = size(sampled([RELU, *group], math.sqrt(variance) * NORMAL_POINTS)[0])
            with np.errstate(all="ignore"):
                parameters[path] = (parameters[path].T * np.float32(of_relu / np.array(sizes))).T
        return variables | {"params": unflatten_dict(parameters), "formula": {"program": np.float32(group)}}
