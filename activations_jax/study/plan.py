"""From settings to everything that training needs, checked before any of it starts."""

import dataclasses
import functools
import logging
from collections import Counter
from dataclasses import dataclass

import flax.linen as nn
import jax
import numpy as np

from activations_jax.analysis.sampling import forget
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, expand, get
from activations_jax.models.build import BUILT_IN, STUDIED, Sizes, build_model, users_class
from activations_jax.models.gated_sizes import matched_sizes
from activations_jax.models.initializers import Initializer
from activations_jax.models.seeds import fixed_streams
from activations_jax.study.config import Settings, flat, resolve, without_idle_keys
from activations_jax.study.fingerprints import fixed_arguments, takes_indices
from activations_jax.study.tuning import runs_at_once
from activations_jax.tasks import Model, Task, kind_of
from activations_jax.training.capacity import Capacity, measure_capacity
from activations_jax.training.global_batch import GlobalBatch
from activations_jax.training.step import Learner


@dataclass(frozen=True)
class Candidate:
    """One of the activations compared, in its model."""

    activation: Activation
    sizes: Sizes
    learner: Learner
    capacity: Capacity

    @property
    def spec(self) -> str:
        return self.activation.spec


@dataclass(frozen=True)
class Plan:
    asked: Settings  # with activations in place of specs
    settings: Settings  # and with what the task and the model decide
    task: Task
    candidates: dict[str, Candidate]  # by canonical spec
    not_started: dict[str, str]  # by label, why an activation is not among them

    @property
    def functions(self) -> dict[str, Activation]:
        """By spec, every activation that the study uses anywhere."""
        studied = [each.activation for each in self.candidates.values()]
        layers = [
            used for each in self.candidates.values() for used in each.learner.initializer.wiring.activations
        ]
        return {each.spec: each for each in (*studied, *layers, get(self.settings.train.output_activation))}


def make_plan(settings: Settings) -> Plan:
    forget()
    asked = with_activations(without_idle_keys(settings))
    task = _load_task(asked)
    settings = resolve(flat(dataclasses.replace(asked, model=asked.model.decided())) | dict(task.decided))
    if settings.optimizer.name == "rprop" and task.batch_size < len(task.examples("train")):
        raise UsageError("rprop follows the sign of the full batch's gradient. Set train.batch_size=0.")

    candidates, failures = {}, {}
    for activation in map(get, settings.activations):
        try:
            candidates[activation.spec] = _candidate(activation, settings, task)
        except UsageError as error:
            failures[activation.label] = error
    if not candidates:
        raise next(iter(failures.values()))
    for label, failure in failures.items():
        logging.getLogger(__name__).warning("%s is left out. %s", label, failure)
    for each in candidates.values() if len(candidates) > 1 else ():
        require_studied(each.activation, each.learner.initializer, "compare")
    return Plan(asked, settings, task, candidates, {label: str(error) for label, error in failures.items()})


def require_studied(activation: Activation, initializer: Initializer, purpose: str) -> None:
    if activation not in initializer.wiring.activations:
        raise UsageError(
            f"No layer of the model uses the activation under study, so there is nothing to {purpose}. Put "
            f"'{STUDIED}' in model.dense_activation or model.conv_activation, or call activation() in your "
            "own model."
        )


def with_activations(settings: Settings) -> Settings:
    """Read every spec, so that a slip in one is reported before the data is loaded."""
    if settings.model.name not in BUILT_IN:
        users_class(settings.model.name)
    activations = tuple(each for spec in settings.activations for each in expand(spec))
    layers = {
        key: tuple(spec if spec == STUDIED else get(spec) for spec in getattr(settings.model, key))
        for key in ("conv_activation", "dense_activation")
    }
    fixed = {each for specs in layers.values() for each in specs if isinstance(each, Activation)}
    named = Counter(name for each in activations for name in {each.spec, each.label})
    named.update(each.spec for each in fixed - set(activations))
    if twice := sorted(name for name, count in named.items() if count > 1):
        raise UsageError(f"The config has {twice[0]} twice. Leave one out, or give it a name with aj.define.")
    return dataclasses.replace(
        settings,
        activations=activations,
        model=dataclasses.replace(settings.model, **layers),  # type: ignore[arg-type]
        train=dataclasses.replace(settings.train, output_activation=get(settings.train.output_activation)),
    )


def _load_task(settings: Settings) -> Task:
    model = settings.model.name
    return kind_of(settings.data.name).load(
        settings.data,
        settings.train,
        lambda shape, outputs: model not in BUILT_IN and takes_indices(model, shape, outputs),
    )


def _candidate(activation: Activation, settings: Settings, task: Task) -> Candidate:
    shape = task.one_input.shape[1:]
    model = build_model(settings.model, activation, shape, task.outputs)
    try:
        sizes = matched_sizes(settings.model, activation, task.one_input, task.outputs)
        model = build_model(settings.model, activation, shape, task.outputs, sizes)
        initializer = Initializer(model, task.one_input, settings.model.init)
        task.vet(_at_random_weights(model, initializer, task))
        capacity = measure_capacity(model, task, initializer.shapes, runs_at_once(settings))
        global_batch = GlobalBatch(capacity.devices if capacity.splits_batch else 1)
        learner = Learner(model, initializer, task, settings.optimizer, settings.train, global_batch)
        return Candidate(activation, sizes, learner, capacity)
    except UsageError:
        raise
    except Exception as error:  # whatever a user's model or function raises
        raise UsageError(
            f"{type(model).__name__} with {activation.spec} failed when called as (x, train) on inputs "
            f"of shape {shape}, with {type(error).__name__}: {error}"
        ) from error


def _at_random_weights(model: nn.Module, initializer: Initializer, task: Task) -> Model:
    """Nothing is drawn or compiled unless it is called."""
    weights = functools.cache(lambda: fixed_arguments(initializer(0), task.one_input, np.float32)[0])
    apply = jax.jit(lambda v, x: model.apply(v, x, True, mutable=True, rngs=fixed_streams())[0])
    return lambda x: apply(weights(), x)
