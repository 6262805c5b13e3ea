"""What is learned. Nothing outside this folder knows one kind of task from another."""

from activations_jax.tasks.classification import Classification
from activations_jax.tasks.metrics import METRICS, Metric
from activations_jax.tasks.recipe import TrainSettings
from activations_jax.tasks.registry import BY_DATA_NAME, kind_of
from activations_jax.tasks.regression import Regression
from activations_jax.tasks.task import SPLITS, Model, Predictor, Scored, Task, TaskKind

__all__ = [
    "BY_DATA_NAME",
    "METRICS",
    "SPLITS",
    "Classification",
    "Metric",
    "Model",
    "Predictor",
    "Regression",
    "Scored",
    "Task",
    "TaskKind",
    "TrainSettings",
    "kind_of",
]
