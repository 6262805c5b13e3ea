"""The scores that a study can be judged by."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Metric:
    name: str  # as in the columns of runs.csv
    title: str  # as in a sentence
    higher_is_better: bool = False
    is_share: bool = False  # from 0 to 1, and shown in percent
    average: Literal["mean", "balanced", "root_mean"] = "mean"  # of the examples' scores

    @property
    def direction(self) -> int:
        return 1 if self.higher_is_better else -1

    def error(self, score: float) -> float:
        """How far a score is from a perfect one."""
        return 1 - score if self.is_share and self.higher_is_better else abs(score)

    def of(self, scores: np.ndarray, classes: ArrayLike | None = None) -> np.ndarray:
        """The metric, from a score per example on the last axis."""
        mean = np.average(scores.astype(float), axis=-1, weights=self._weights(classes))
        return np.sqrt(mean) if self.average == "root_mean" else mean

    def terms(self, scores: np.ndarray, classes: ArrayLike | None = None) -> np.ndarray:
        """Scores (runs, examples) recast so that a row's plain mean is the metric, and varies as it does."""
        value = self.of(scores, classes)[:, None]
        if self.average == "root_mean":  # the root is replaced by its tangent
            return value / 2 + np.divide(scores, 2 * value, out=np.zeros(scores.shape), where=value > 0)
        if self.average == "balanced":
            return value + self._weights(classes) * (scores - value)
        return scores.astype(float)

    def _weights(self, classes: ArrayLike | None) -> np.ndarray | None:
        if self.average != "balanced":
            return None
        _, places, counts = np.unique(np.ravel(np.asarray(classes)), return_inverse=True, return_counts=True)
        return len(places) / (len(counts) * counts[places])


ACCURACY = Metric("accuracy", "accuracy", higher_is_better=True, is_share=True)
LOSS = Metric("loss", "loss")
METRICS = {
    metric.name: metric
    for metric in (
        ACCURACY,
        Metric("balanced_accuracy", "balanced accuracy", True, True, "balanced"),
        LOSS,
        Metric("rmse", "RMSE", average="root_mean"),
        Metric("mae", "MAE"),
        Metric("relative_l2", "relative L2 error", average="root_mean"),
    )
}
