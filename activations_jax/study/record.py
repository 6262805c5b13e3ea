"""What study.json holds: what was asked, of which data and code, and what tuning chose."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import cattrs

from activations_jax.models.build import Sizes
from activations_jax.study.config import Settings, nested, resolve
from activations_jax.study.trials import RunKey, Trial, keys_of
from activations_jax.study.tuning import Search
from activations_jax.tasks import Metric
from activations_jax.tasks.registry import SUPERVISED

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Fingerprint:
    """Samples of what a user's code computes. There are none where a spec says it all."""

    samples: tuple[float, ...] = ()
    format_version: int = 2  # the first format that took them in this way

    @property
    def is_old(self) -> bool:
        return self.format_version == 1


@dataclass(frozen=True)
class Entry:
    """One activation, in its model."""

    label: str
    parameters: int
    sizes: Sizes = ()  # none where the layers are as large as the config asks
    own_scales: tuple[float, float] = (1.0, 1.0)  # of its inputs and outputs, in which it was trained
    amendments: tuple[str, ...] = ()  # of the protocol, which bear on its runs


@dataclass
class Tuning:
    """How far one activation's tuning has come."""

    stages: list[list[Trial]] = field(default_factory=list)
    chosen: Trial | None = None


@dataclass
class Request:
    """One study asked of the folder."""

    search: Search
    seed_count: int
    tunings: dict[str, Tuning]  # by spec, with the baseline first
    versions: dict[str, str]
    devices: dict[str, Any]
    runs_before: int = 0
    grouping: dict[str, int] = field(default_factory=dict)
    not_started: dict[str, str] = field(default_factory=dict)  # by label, the reason

    @property
    def seeds(self) -> range:
        return range(self.search.first_seed, self.search.first_seed + self.seed_count)

    def keys(self, spec: str) -> list[RunKey]:
        """An activation's runs, as far as they are known yet."""
        tuning = self.tunings[spec]
        trials = [trial for stage in tuning.stages for trial in stage] or self.search.first_stage
        final = keys_of(spec, [tuning.chosen] if tuning.chosen else [], self.seeds[self.search.seed_count :])
        return keys_of(spec, trials, self.search.seeds) + final

    def all_keys(self) -> list[RunKey]:
        return [key for spec in self.tunings for key in self.keys(spec)]


@dataclass(frozen=True)
class Data:
    name: str
    checksum: str
    sizes: dict[str, int]
    notes: tuple[str, ...]
    preprocessing: dict[str, Any]  # the task's own
    input_shape: tuple[int, ...]
    outputs: int
    input_dtype: str = "float32"
    idle_keys: tuple[str, ...] = SUPERVISED.idle_keys  # of the config, which its task does not read


@dataclass(kw_only=True)
class Record:
    """A field added later needs a default, which older folders are read as having."""

    format_version: int = FORMAT_VERSION
    protocol: int
    name: str
    command: str
    config: Settings  # with text in place of code, and no absolute path
    x64: bool
    metric: Metric
    data: Data
    constant: dict[str, float]  # the constant predictor's row of runs.csv
    activations: dict[str, Entry]  # by spec, every one that the folder has runs of
    cautions: dict[str, list[str]]  # by spec, those known before training
    fingerprints: dict[str, Fingerprint]  # by spec, those of fixed layers included
    model_fingerprint: Fingerprint = Fingerprint()
    task_fingerprint: Fingerprint = Fingerprint()  # of the user's own loss or equation
    requests: list[Request]  # the last is the study that the folder reports on
    versions: dict[str, str]
    devices: dict[str, Any]
    grouping: dict[str, int] = field(default_factory=dict)  # by spec, how many runs were trained at once
    seconds: dict[str, float] = field(default_factory=dict)  # that the last request spent, by kind of work
    unnamed_scale: float = 1.0  # the start scale that the names of runs' files leave out

    @property
    def request(self) -> Request:
        return self.requests[-1]

    def chosen(self, spec: str) -> Trial | None:
        """What tuning chose when the activation was last asked for, if it has finished."""
        return next(each.tunings[spec].chosen for each in reversed(self.requests) if spec in each.tunings)

    def to_json(self) -> dict[str, Any]:
        return _converter.unstructure(self)

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Record":
        return _converter.structure(saved, Record)

    def after(self, earlier: "Record") -> "Record":
        """This record of one request, as the continuation of a folder's."""
        request, last = self.request, earlier.request
        for spec in request.tunings:
            same = (
                each.tunings[spec]
                for each in reversed(earlier.requests)
                if each.search == request.search and spec in each.tunings
            )
            request.tunings[spec] = next(same, request.tunings[spec])
        resumes = dataclasses.replace(last, runs_before=request.runs_before, grouping={}) == request
        resumes &= list(last.tunings) == list(request.tunings)
        return dataclasses.replace(
            self,
            requests=earlier.requests if resumes else [*earlier.requests, request],
            activations=earlier.activations | self.activations,
            fingerprints=earlier.fingerprints | self.fingerprints,
            grouping=earlier.grouping,
            seconds=earlier.seconds,
            unnamed_scale=earlier.unnamed_scale,
        )


_converter = cattrs.Converter(detailed_validation=False, unstruct_collection_overrides={tuple: list})
_converter.register_structure_hook(Settings, lambda saved, _: resolve(saved))
_converter.register_unstructure_hook(Settings, nested)
_converter.register_unstructure_hook(Trial, Trial._asdict)
_converter.register_structure_hook(Trial, lambda saved, _: Trial(**saved))
