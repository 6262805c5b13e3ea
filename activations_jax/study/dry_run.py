"""What a study or a suite would do, and about how long it would take. Nothing is written."""

import math
import time
from typing import NamedTuple

import numpy as np

from activations_jax.study.extending import folder_for
from activations_jax.study.plan import Candidate
from activations_jax.study.runner import Runner
from activations_jax.study.schedule import Schedule
from activations_jax.study.suite_runner import SuiteRunner
from activations_jax.tasks import SPLITS
from activations_jax.training.devices import Layout
from activations_jax.training.loop import Stopwatch
from activations_jax.training.programs import Programs

MOST_TIMED = 4  # activations; any others are taken to cost their mean
SECONDS_TIMED = 0.5


class _Forecast(NamedTuple):
    lines: list[str]
    usual: float  # seconds
    most: float


def dry_run(runner: Runner | SuiteRunner) -> str:
    if isinstance(runner, Runner):
        lines, usual, most = _forecast(runner)
    else:
        forecasts = runner.survey(_forecast)
        lines = [f"Suite: {len(forecasts)} settings, in {runner.workdir}", ""]
        for name, each in forecasts.items():
            lines += [f"Setting: {name}", *each.lines, f"Time: {_about(each.usual, each.most)}", ""]
        usual, most = np.sum([(each.usual, each.most) for each in forecasts.values()], axis=0)
    return "\n".join([*lines, f"Estimated time: {_about(usual, most)}. Nothing was written."])


def _forecast(runner: Runner) -> _Forecast:
    plan = runner.plan
    schedule = Schedule(plan, folder_for(plan, runner.record, runner.workdir))
    search, lines, timings = schedule.request.search, _outline(schedule), list[tuple[float, float]]()
    usual = most = 0.0
    for spec, candidate in plan.candidates.items():
        stages, layout, entry = (
            schedule.expected_runs(spec),
            schedule.layout(spec),
            runner.record.activations[spec],
        )
        undecided = not schedule.request.tunings[spec].chosen
        further = undecided * max(search.most_trials - sum(search.usual_stages), 0) * search.seed_count
        runs = f"about {sum(stages)}, and at most {sum(stages) + further}" if further else sum(stages)
        lines.append(f"  {entry.label}: {entry.parameters:,} parameters; runs to train: {runs}")
        if not sum(stages):
            continue
        if len(timings) < MOST_TIMED:
            timings.append(_time(candidate, layout))
        compilation, run = np.mean(timings, axis=0) if len(timings) == MOST_TIMED else timings[-1]
        seconds = compilation + run * layout.runs * sum(math.ceil(count / layout.runs) for count in stages)
        usual, most = usual + seconds, most + seconds + run * further
    return _Forecast(lines, usual, most)


def _outline(schedule: Schedule) -> list[str]:
    folder, request, task = schedule.folder, schedule.request, schedule.plan.task
    record, search = folder.record, request.search
    rates = ", ".join(f"{rate:g}" for rate in search.learning_rates)
    tuned = "the rate and the start scale" if search.init_scale is None else "the rate"
    sizes = ", ".join(f"{count:,} {split}" for split, count in record.data.sizes.items())
    return [
        f"Study: {record.name}, in {folder.path}"
        + f", which has {len(folder.runs)} runs" * (len(folder.runs) > 0),
        f"Data: {record.data.name} ({sizes}), judged by {record.metric.title}",
        *(f"  {note}" for note in record.data.notes),
        f"A run: {record.config.train.epochs} epochs of {task.steps_per_epoch} batches of {task.batch_size}",
        f"Learning rates: {rates}",
        "Tuning: "
        + (f"{tuned}, in at most {search.most_trials} trials" if search.most_trials else "no further trials"),
        f"Seeds: {request.seed_count}, of which {search.seed_count} make every trial",
    ]


def _time(candidate: Candidate, layout: Layout) -> tuple[float, float]:
    """The seconds of compiling, and those of one run, from a few steps and one validation."""
    timed, learner, task, size = Stopwatch(), candidate.learner, candidate.learner.task, layout.runs
    with timed("compilation"):
        programs = Programs(learner, candidate.capacity, layout)
        programs.warm_up()
    with timed("start"):
        state = programs.start([0.0] * size, [1.0] * size, range(size))
    batches = np.stack([task.batches(0, 0)[: programs.steps_per_call]] * size, axis=1)
    steps, seconds_a_step, began = 1, math.inf, time.perf_counter()
    while time.perf_counter() - began < SECONDS_TIMED:
        started = time.perf_counter()
        state, _ = next(programs.train(state, batches[:steps], 0))
        seconds_a_step = min(seconds_a_step, (time.perf_counter() - started) / steps)
        steps = min(4 * steps, len(batches))
    with timed("validation"):
        programs.evaluate(state.variables, task.examples("validation"))
    final = sum(len(task.examples(split)) for split in SPLITS) / len(task.examples("validation"))
    scoring = (learner.train.epochs + final) * timed.seconds["validation"]
    return timed.seconds["compilation"], (
        timed.seconds["start"] + learner.steps * seconds_a_step + scoring
    ) / size


def _about(usual: float, most: float) -> str:
    return f"about {_duration(usual)}" + f", and at most {_duration(most)}" * bool(most > usual)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
