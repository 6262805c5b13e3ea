"""Scores along a number: a varied key of a suite, or a swept parameter of an activation."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from activations_jax.report.comparison import Comparison
from activations_jax.report.suite_comparison import SuiteComparison
from activations_jax.study.variation import name_for

# A sign or a fraction belongs to a number only where nothing before it could claim it.
_NUMBER = re.compile(
    r"((?<=[(=,])-?\d+/[1-9]\d*(?![\d.e])|(?:(?<![\w)])-)?(?<![\w.])\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w.]))"
)
# For these keys 0 stands for all, none or the default, and has no place on an axis.
_ZERO_IS_NO_AMOUNT = (
    "data.train_size", "data.validation_size", "data.image_size", "model.depth", "optimizer.clip",
    "optimizer.tuning_seeds", "train.batch_size",
)  # fmt: skip

Line = dict[float, tuple[Comparison, str]]  # at each number, the activation whose score is drawn


@dataclass(frozen=True)
class Panel:
    title: str
    lines: dict[str, Line]
    level: tuple[Comparison, str] | None = None  # an activation that the number does not touch


@dataclass(frozen=True)
class Trend:
    stem: str
    title: str
    number: str
    panels: list[Panel]


def along_keys(suite: SuiteComparison) -> Iterator[Trend]:
    """For each numeric key, a panel for each combination of the other varied keys."""
    values, comparisons = {each.name: each.values for each in suite.settings}, suite.comparisons
    for key in suite.settings[0].values:
        panels = []
        for rest, settings in _series(values, key):
            at = {
                x: comparisons[name]
                for x, name in settings.items()
                if name in comparisons and (x or key not in _ZERO_IS_NO_AMOUNT)
            }
            lines = {
                name: {x: (each, name) for x, each in at.items() if name in each.names}
                for name in (suite.baseline, *suite.rivals)
            }
            if len(at) > 1 and len({each.metric for each in at.values()}) == 1:
                title = name_for(rest) if len(rest) <= 2 else _common_part(list(settings.values()))
                panels.append(Panel(title, {name: line for name, line in lines.items() if line}))
        if panels:
            yield Trend(f"against_{key.replace('.', '_')}", f"Against {key}", key, panels)


def along_sweeps(comparisons: Mapping[str, Comparison], baseline: str) -> Iterator[Trend]:
    """For each swept parameter, a panel for each setting, which `comparisons` has by title."""
    specs = {row.activation: row.spec for each in comparisons.values() for row in each.summary.itertuples()}
    sweeps = (
        (form, members, key)
        for form, members in _sweeps(specs).items()
        for key in next(iter(members.values()))
    )
    count = 0
    for form, members, key in sweeps:
        series, panels = _series(members, key), []
        for title, each in comparisons.items():
            lines = {
                name_for(rest) or form: line
                for rest, names in series
                if len(line := {x: (each, name) for x, name in names.items() if name in each.names}) > 1
            }
            level = (each, baseline) if baseline in each.names and baseline not in members else None
            panels += [Panel(title or form * (form not in lines), lines, level)] * bool(lines)
        if panels:
            count += 1
            yield Trend("sweep" + f"_{count}" * (count > 1), f"{form} against {key}", key, panels)


def _series(
    points: Mapping[str, Mapping[str, Any]], key: str
) -> list[tuple[dict[str, Any], dict[float, str]]]:
    """The points that differ only in a numeric `key`: their other values, and their names in its order.

    There are none unless every point has such a neighbour, as in a grid.
    """
    if not all(type(values[key]) in (int, float) for values in points.values()):
        return []
    groups: dict[tuple, dict[float, str]] = {}
    for name, values in sorted(points.items(), key=lambda point: point[1][key]):
        groups.setdefault(tuple(pair for pair in values.items() if pair[0] != key), {})[values[key]] = name
    is_grid = min(map(len, groups.values())) > 1 and sum(map(len, groups.values())) == len(points)
    return [(dict(rest), names) for rest, names in groups.items()] if is_grid else []


def _sweeps(specs: Mapping[str, str]) -> dict[str, dict[str, dict[str, float]]]:
    """Specs that differ only in numbers: by their common form, the numbers that differ for each label."""
    alike: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for label, spec in specs.items():
        pieces = _NUMBER.split(spec)
        alike.setdefault(tuple(pieces[::2]), {})[label] = pieces[1::2]
    found = {}
    for texts, numbers in alike.items():
        form, keys = texts[0], dict[str, int]()
        for place, column in enumerate(zip(*numbers.values(), strict=True)):
            if len(set(column)) == 1:
                form += column[0]
            elif (keyword := re.search(r"(\w+)=$", form)) and keyword[1] not in keys:
                form, keys[keyword[1]] = form[:-1], place
            else:
                key = f"c{len(keys) + 1}" if keys else "c"
                form, keys[key] = form + key, place
            form += texts[place + 1]
        if keys:
            found[form] = {
                label: {key: float(Fraction(own[place])) for key, place in keys.items()}
                for label, own in numbers.items()
            }
    return found


def _common_part(names: list[str]) -> str:
    """Of settings' names, where too many keys differ to list."""
    first, *others = (name.split(", ") for name in names)
    return ", ".join(part for part in first if all(part in other for other in others)) or ", ".join(names)
