"""From settings to everything that training needs, checked before any of it starts."""

import dataclasses
from collections import Counter
from dataclasses import dataclass

import flax.linen as nn

from activations_jax import data
from activations_jax.analysis.sampling import forget
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get
from activations_jax.models.build import STUDIED, build_model
from activations_jax.models.initializers import Initializer
from activations_jax.study.config import Settings, without_idle_keys
from activations_jax.training.capacity import Capacity, measure_capacity
from activations_jax.training.objective import Objective, choose_loss_and_metric
from activations_jax.training.task import Task


@dataclass(frozen=True)
class Candidate:
    """One of the activations compared, in its model."""

    activation: Activation
    model: nn.Module
    initializer: Initializer
    capacity: Capacity


@dataclass(frozen=True)
class Plan:
    asked: Settings  # with activations in place of specs
    settings: Settings  # and with nothing left at `auto`
    task: Task
    candidates: dict[str, Candidate]  # by canonical spec


def make_plan(settings: Settings) -> Plan:
    forget()
    asked = settings = with_activations(without_idle_keys(settings))
    dataset = data.load(settings.data)
    loss, metric = choose_loss_and_metric(settings.train, dataset)
    settings = dataclasses.replace(
        settings,
        data=dataclasses.replace(settings.data, task=dataset.task),
        model=settings.model.decided(),
        train=dataclasses.replace(settings.train, loss=loss, metric=metric),
    )
    objective = Objective(loss, metric, get(settings.train.output_activation), dataset.preprocessing)
    task = Task(dataset, objective, settings.optimizer, settings.train, settings.data.augment)
    candidates = {each.spec: _candidate(each, settings, task) for each in map(get, settings.activations)}
    if len(candidates) > 1 and not all(
        each.activation in each.initializer.activations for each in candidates.values()
    ):
        raise UsageError(
            "No layer of the model uses the activation under study, so there is nothing to compare. Put "
            f"'{STUDIED}' in model.dense_activation or model.conv_activation, or call activation() in your "
            "own model."
        )
    return Plan(asked, settings, task, candidates)


def with_activations(settings: Settings) -> Settings:
    """Read every spec, so that a slip in one is reported before the data is loaded."""
    activations = tuple(map(get, settings.activations))
    layers = {
        key: tuple(spec if spec == STUDIED else get(spec) for spec in getattr(settings.model, key))
        for key in ("conv_activation", "dense_activation")
    }
    fixed = {each for specs in layers.values() for each in specs if isinstance(each, Activation)}
    named = Counter(each.spec for each in (*activations, *(fixed - set(activations))))
    if twice := [spec for spec, count in named.items() if count > 1]:
        raise UsageError(f"The config has {twice[0]} twice. Leave one out, or give it a name with aj.define.")
    return dataclasses.replace(
        settings,
        activations=activations,
        model=dataclasses.replace(settings.model, **layers),  # type: ignore[arg-type]
        train=dataclasses.replace(settings.train, output_activation=get(settings.train.output_activation)),
    )


def _candidate(activation: Activation, settings: Settings, task: Task) -> Candidate:
    model = build_model(settings.model, activation, task.input_shape, task.dataset.outputs)
    try:
        initializer = Initializer(model, task.input_shape, settings.model.init, settings.model.init_scale)
        return Candidate(activation, model, initializer, measure_capacity(model, task, initializer.shapes))
    except UsageError:
        raise
    except Exception as error:  # whatever a user's model or function raises
        raise UsageError(
            f"{type(model).__name__} with {activation.spec} failed when called as (x, train) on inputs "
            f"of shape {task.input_shape}, with {type(error).__name__}: {error}"
        ) from error
