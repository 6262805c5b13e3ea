"""How every peer is timed."""

import time
from collections.abc import Callable

from cases import PEER_SECONDS, Case, answer


def time_peer(case: Case, new_run: Callable[[int], Callable[[int, int], None]]) -> None:
    """`new_run(seed)` builds a model. What it returns takes steps [first, last) and waits for them."""
    started = time.perf_counter()
    if case.whole_study:
        for seed in range(case.seeds):
            take_steps = new_run(seed)
            for _ in range(case.epochs):
                take_steps(0, case.steps)
        answer(seconds=time.perf_counter() - started)
        return
    take_steps = new_run(0)
    take_steps(0, 1)
    first_step = time.perf_counter() - started
    one_step = seconds_of(take_steps, 1, 2)
    steps = max(1, min(case.steps, round(PEER_SECONDS / one_step)))
    per_step = seconds_of(take_steps, 0, steps) / steps
    answer(seconds=per_step, compilation=max(first_step - per_step, 0))


def seconds_of(work: Callable, *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
