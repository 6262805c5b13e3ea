"""One bar for a study or for several, which counts runs and whose end moves as tuning goes."""

import contextlib
import sys
import time
from collections.abc import Iterator

from tqdm.auto import tqdm

from activations_jax.training import hosts

SHOWN = "{l_bar}{bar}| {elapsed} of training so far, {remaining} left"


class ProgressBar:
    """It appears once there is something to train, and on the first host only."""

    def __init__(self) -> None:
        self._left: dict[str, float] = {}
        self._description = ""
        self._bar: tqdm | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def expect(self, name: str, runs: float) -> None:
        """Say how many runs the study of this name still needs."""
        self._left[name] = runs
        if self._bar is not None:
            self._bar.total = self._bar.n + sum(self._left.values())

    def describe(self, name: str, label: str) -> None:
        self._description = ", ".join(part[:30] for part in (name, label) if part)
        if self._bar is not None:
            self._bar.set_description(self._description, refresh=False)

    def advance(self, name: str, runs: float) -> None:
        bar = self._shown()
        self._left[name] = max(self._left[name] - runs, 0)
        bar.total = bar.n + runs + sum(self._left.values())
        bar.update(runs)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """The time inside counts neither as training nor towards the estimate."""
        bar, started = self._shown(), time.time()
        yield
        if not bar.disable:
            bar.last_print_t = started
            bar.unpause()

    def _shown(self) -> tqdm:
        if self._bar is None:
            self._bar = tqdm(
                desc=self._description,
                total=sum(self._left.values()),
                bar_format=SHOWN,
                smoothing=0,
                mininterval=0.2 if sys.stderr.isatty() else 5,  # a log file needs few lines
                disable=not hosts.is_first(),
            )
        return self._bar
