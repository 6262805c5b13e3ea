"""The record of a plan, and whether a work folder can take it."""

import dataclasses
import logging
import platform
import shlex
from importlib.metadata import version
from pathlib import Path

import jax
from flax.traverse_util import flatten_dict

from activations_jax.analysis.check import derivative_fault
from activations_jax.analysis.check_notes import is_nan_in_autodiff
from activations_jax.analysis.gains import own_output_scale, own_scale
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get
from activations_jax.models.build import BUILT_IN
from activations_jax.models.gated_sizes import count_parameters
from activations_jax.models.initializers import FITTED
from activations_jax.models.layers.normalization import BatchNorm
from activations_jax.models.mlp import is_selu
from activations_jax.study import fingerprints, identity
from activations_jax.study.config import Settings, plain, resolve
from activations_jax.study.config_files import bundled_configs, load_config
from activations_jax.study.migration import is_same_function, is_same_model
from activations_jax.study.plan import Candidate, Plan, with_activations
from activations_jax.study.record import Data, Entry, Fingerprint, Record, Request, Tuning
from activations_jax.study.tuning import Search
from activations_jax.study.workfolder import WRITTEN_HERE, WorkFolder
from activations_jax.tasks import SPLITS
from activations_jax.training.outcomes import constant_columns

LIBRARIES = ("activations_jax", "jax", "jaxlib", "flax", "optax", "numpy")


def describe_study(plan: Plan) -> Record:
    settings, task, device = plan.settings, plan.task, jax.devices()[0]
    published = {get(spec).spec: accuracy for spec, accuracy in settings.published}
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    devices = {
        "platform": device.platform,
        "kind": device.device_kind,
        "count": jax.device_count(),
        "hosts": jax.process_count(),
    }
    tunings = {spec: Tuning() for spec in plan.candidates}
    sizes = {split: len(task.examples(split)) for split in SPLITS}
    own_model = settings.model.name not in BUILT_IN
    return Record(
        protocol=identity.PROTOCOL,
        name=settings.name,
        command=_command(plan.asked),
        config=resolve(plain(settings) | {"published": tuple(published.items())}),
        x64=jax.enable_x64.value,
        metric=task.metric,
        data=Data(
            task.name,
            task.checksum,
            sizes,
            task.notes,
            dict(task.saved),
            task.one_input.shape[1:],
            task.outputs,
            task.one_input.dtype.name,
        ),
        constant=constant_columns(task),
        activations={spec: _entry(each, settings) for spec, each in plan.candidates.items()},
        cautions={spec: _cautions(each.activation) for spec, each in plan.candidates.items()},
        fingerprints={spec: fingerprints.of_activation(each) for spec, each in _functions(plan).items()},
        model_fingerprint=fingerprints.of_model(settings.model.name, task.one_input, task.outputs)
        if own_model
        else Fingerprint(),
        requests=[
            Request(
                Search.of(settings), settings.seeds, tunings, versions, devices, not_started=plan.not_started
            )
        ],
        versions=versions,
        devices=devices,
    )


def folder_for(plan: Plan, record: Record, path: Path) -> WorkFolder:
    """The folder with the plan as its last request, if its runs are comparable. This writes nothing."""
    if not (path / "study.json").exists():
        if foreign := [found.name for name in WRITTEN_HERE for found in path.glob(name)]:
            raise UsageError(f"{path} has a {foreign[0]} that a study would replace. Give another --workdir.")
        return WorkFolder.empty(path, record)
    folder = WorkFolder.read(path)
    if not folder.is_begun:
        return WorkFolder.empty(path, record)
    earlier = _with_current_fingerprints(folder.record, plan, record)
    found = identity.differences(earlier, record)
    found.pop("model.init_scale", None)  # it is part of each run's key
    found |= {
        f"the code of {spec}": f"the body of {spec} has changed"
        for spec in plan.candidates
        if identity.changed_function(earlier, record, spec)
    }
    if found:
        raise UsageError(
            f"{path} holds runs that cannot be compared with these: {'; '.join(found.values())}. "
            "Undo the change, or give another --workdir."
        )
    record.request.runs_before = len(folder.runs)
    folder.record = record.after(earlier)
    if damaged := folder.drop_damaged(folder.reads_back):
        logging.getLogger(__name__).warning("Runs to train again, as their files are not whole: %d.", damaged)
    return folder


def _with_current_fingerprints(earlier: Record, plan: Plan, now: Record) -> Record:
    """Where the code matches a fingerprint of an older format, the new one takes its place."""
    renewed = {
        spec: now.fingerprints[spec]
        for spec, activation in _functions(plan).items()
        if (stored := earlier.fingerprints.get(spec))
        and stored.is_old
        and is_same_function(stored, activation)
    }
    model, task = earlier.model_fingerprint, plan.task
    if (
        model.is_old
        and now.model_fingerprint.samples
        and is_same_model(model, plan.settings.model.name, task.one_input, task.outputs)
    ):
        model = now.model_fingerprint
    return dataclasses.replace(earlier, fingerprints=earlier.fingerprints | renewed, model_fingerprint=model)


def _functions(plan: Plan) -> dict[str, Activation]:
    used = [
        each
        for candidate in plan.candidates.values()
        for each in (candidate.activation, *candidate.learner.initializer.wiring.activations)
    ]
    return {each.spec: each for each in (*used, get(plan.settings.train.output_activation))}


def _entry(candidate: Candidate, settings: Settings) -> Entry:
    activation, initializer = candidate.activation, candidate.learner.initializer
    scales = (own_scale(activation), own_output_scale(activation)) if initializer.units else (1.0, 1.0)
    parameters = count_parameters(initializer.shapes)
    return Entry(activation.label, parameters, candidate.sizes, scales, _amendments(candidate, settings))


def _cautions(activation: Activation) -> list[str]:
    """A surrogate gradient may be meant, so a wrong derivative is not refused."""
    fault = derivative_fault(activation) if activation.definition.from_user else None
    return [f"{activation.label} fails `check`: {fault.message}"] if fault else []


def _amendments(candidate: Candidate, settings: Settings) -> tuple[str, ...]:
    """Those of `identity.AMENDMENTS` that make this candidate's numbers differ from the plain protocol's."""
    model, wiring = settings.model, candidate.learner.initializer.wiring
    parameters, fitted = flatten_dict(candidate.learner.initializer.shapes["params"]), model.init in FITTED
    drawn = [site for site in wiring.sites if not site.own_start]
    dense = {"mlp": wiring.activations, "alexnet": wiring.activations[-2:]}.get(str(model.name), [])
    touches = {
        "own_scale": candidate.learner.initializer.units,
        "wiring": any(
            (fitted and site.before and site.norm_before not in (None, BatchNorm))
            or parameters[*site.path, "kernel"].ndim > len(site.shape)
            for site in drawn
        ),
        "resized": any(asked != built for asked, built in candidate.sizes),
        "formula_gradients": any(map(is_nan_in_autodiff, set(wiring.activations))),
        "alpha_dropout": model.dropout > 0 and any(map(is_selu, dense)),
    }
    return tuple(name for name in touches if touches[name])


def _command(asked: Settings) -> str:
    """The bundled config of that name, or else the defaults, and an override for each key that differs."""
    base, start = [], Settings()
    if asked.name.partition(":")[0] in bundled_configs():
        try:
            bundled = resolve(load_config(asked.name))
        except UsageError:  # the user's own file of that name, with a preset
            bundled = None
        if bundled and (bundled.notes, bundled.published) in ((asked.notes, asked.published), ("", ())):
            base, start = [f"--config={asked.name}"], bundled
    words, known = ["activations-jax", "run", *base], plain(with_activations(start), to_retype=True)
    for key, value in plain(asked, to_retype=True).items():
        if value != known[key] and key not in ("notes", "published"):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            words.append(f"--config.{key}={shlex.quote(str(text))}")
    return " ".join(words)
