"""The record of a plan: what is asked, of which data and code, on what machine."""

import platform
import shlex
from importlib.metadata import version

import jax
from flax.traverse_util import flatten_dict

from activations_jax.analysis.check import derivative_fault
from activations_jax.analysis.check_notes import is_nan_in_autodiff
from activations_jax.analysis.gains import own_output_scale, own_scale
from activations_jax.errors import UsageError
from activations_jax.functions import get
from activations_jax.models.build import BUILT_IN
from activations_jax.models.gated_sizes import count_parameters
from activations_jax.models.initializers import FITTED
from activations_jax.models.layers.normalization import BatchNorm
from activations_jax.models.mlp import is_selu
from activations_jax.study import fingerprints, identity
from activations_jax.study.config import Settings, plain, resolve
from activations_jax.study.config_files import bundled_configs, load_config
from activations_jax.study.plan import Candidate, Plan, with_activations
from activations_jax.study.record import Data, Entry, Fingerprint, Record, Request, Tuning
from activations_jax.study.tuning import Search
from activations_jax.tasks import SPLITS, kind_of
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
    shape, dtype = task.one_input.shape[1:], task.one_input.dtype.name
    idle_keys = kind_of(settings.data.name).idle_keys
    request = Request(
        Search.of(settings), settings.seeds, tunings, versions, devices, not_started=plan.not_started
    )
    model = Fingerprint()
    if settings.model.name not in BUILT_IN:
        model = fingerprints.of_model(settings.model.name, task.one_input, task.outputs)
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
            shape,
            task.outputs,
            dtype,
            idle_keys,
        ),
        constant=constant_columns(task),
        activations={spec: _entry(each, settings) for spec, each in plan.candidates.items()},
        cautions={spec: _cautions(each) for spec, each in plan.candidates.items()},
        fingerprints={spec: fingerprints.of_activation(each) for spec, each in plan.functions.items()},
        model_fingerprint=model,
        task_fingerprint=fingerprints.of_task(task),
        requests=[request],
        versions=versions,
        devices=devices,
    )


def _entry(candidate: Candidate, settings: Settings) -> Entry:
    activation, initializer = candidate.activation, candidate.learner.initializer
    scales = (own_scale(activation), own_output_scale(activation)) if initializer.units else (1.0, 1.0)
    parameters = count_parameters(initializer.shapes)
    return Entry(activation.label, parameters, candidate.sizes, scales, _amendments(candidate, settings))


def _cautions(candidate: Candidate) -> list[str]:
    """A surrogate gradient may be meant, so a wrong derivative is not refused."""
    activation, learner = candidate.activation, candidate.learner
    fault = derivative_fault(activation) if activation.definition.from_user else None
    used = dict.fromkeys(learner.initializer.wiring.activations)  # those of fixed layers too
    return [
        *([f"{activation.label} fails `check`: {fault.message}"] if fault else []),
        *(f"{each.label} {objection}" for each in used if (objection := learner.task.objection(each))),
    ]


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
