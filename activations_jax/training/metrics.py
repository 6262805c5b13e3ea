"""The scores that a study can be judged by."""

ACCURACIES = ("accuracy", "balanced_accuracy")
METRICS = (*ACCURACIES, "loss", "rmse")


def direction(metric: str) -> int:
    """1 where a higher score is better, and -1 where a lower one is."""
    return 1 if metric in ACCURACIES else -1
