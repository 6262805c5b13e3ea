"""How every peer is timed."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from cases import PEER_SECONDS, Case, answer

# `new_run(seed)` builds a model. What it returns takes steps [first, last) and waits for them.
NewRun = Callable[[int], Callable[[int, int], None]]


def time_peer(case: Case, new_run: NewRun, processes: int = 1) -> None:
    """The runs are shared among `processes`, which start together."""
    if processes == 1:
        answer(**_time_runs(case, new_run, range(case.seeds), lambda: None))
        return
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        together = manager.Barrier(processes)
        shares = [range(first, case.seeds, processes) for first in range(processes)]
        timed = [pool.submit(_time_runs, case, new_run, seeds, together.wait) for seeds in shares]
        slowest = max((each.result() for each in timed), key=lambda figures: figures["seconds"])
    answer(**slowest | {"seconds": slowest["seconds"] / (1 if case.whole_study else processes)})


def _time_runs(case: Case, new_run: NewRun, seeds: range, wait_for_others: Callable) -> dict[str, float]:
    wait_for_others()
    started = time.perf_counter()
    if case.whole_study:
        for seed in seeds:
            take_steps = new_run(seed)
            for _ in range(case.epochs):
                take_steps(0, case.steps)
        return {"seconds": time.perf_counter() - started}
    take_steps = new_run(seeds[0])
    take_steps(0, 1)
    first_step = time.perf_counter() - started
    take_steps(0, 2)  # CUDA graphs are recorded only now
    one_step = seconds_of(take_steps, 1, 2)
    steps = max(1, min(case.steps, round(PEER_SECONDS / one_step)))
    wait_for_others()
    per_step = seconds_of(take_steps, 0, steps) / steps
    return {"seconds": per_step, "compilation": max(first_step - per_step, 0)}


def seconds_of(work: Callable, *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
