"""The content of study.json: what was asked, of which data, on what. It holds no absolute path."""

import hashlib
import json
import platform
import re
import shlex
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

import jax
from flax.traverse_util import unflatten_dict

from activations_jax.functions import Activation, get
from activations_jax.models.build import BUILT_IN, users_class
from activations_jax.study import fingerprints
from activations_jax.study.cautions import cautions
from activations_jax.study.config import Settings, flat, resolve
from activations_jax.study.config_files import bundled_configs, load_config
from activations_jax.study.plan import Plan, with_activations
from activations_jax.study.results import FORMAT_VERSION
from activations_jax.training.task import SPLITS

LIBRARIES = ("activations_jax", "jax", "jaxlib", "flax", "optax", "numpy")
# A change of these makes no finished run stale. The data's checksum stands in for its path.
NOT_THE_SETTING = (
    "name", "notes", "published", "activations", "seeds", "first_seed", "optimizer.learning_rates",
    "optimizer.tuning_seeds", "data.path", "train.diagnostics", "train.checkpoint_seconds",
)  # fmt: skip


def describe_study(plan: Plan, constant: dict[str, float]) -> dict[str, Any]:
    settings, dataset = plan.settings, plan.task.dataset
    config = _as_json(settings)
    setting = {key: value for key, value in config.items() if key not in NOT_THE_SETTING}
    setting["model.name"] = setting["model.name"].rpartition(":")[2]  # its fingerprint stands in for its file
    published = {get(spec).spec: accuracy for spec, accuracy in settings.published}
    device = jax.devices()[0]
    return {
        "format_version": FORMAT_VERSION,
        "name": settings.name,
        "command": _command(plan.asked),
        "config": {**unflatten_dict(config, sep="."), "published": published},
        "setting": {**setting, "data.checksum": dataset.checksum, "x64": jax.enable_x64.value},
        "metric": settings.train.metric,
        "constant": constant,
        "cautions": cautions(plan),
        "parameters": {
            spec: sum(leaf.size for leaf in jax.tree.leaves(each.initializer.shapes["params"]))
            for spec, each in plan.candidates.items()
        },
        "versions": {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}},
        "devices": {
            "platform": device.platform,
            "kind": device.device_kind,
            "count": jax.device_count(),
            "hosts": jax.process_count(),
        },
        "data": {
            "name": PureWindowsPath(settings.data.path).name
            if settings.data.name == "file"
            else settings.data.name,
            "task": dataset.task,
            "checksum": dataset.checksum,
            "sizes": {name: len(plan.task.splits[name].targets) for name in SPLITS},
            "notes": list(dataset.notes),
            "preprocessing": dataset.preprocessing.to_json(),
        },
        "fingerprints": _fingerprints(plan),
    }


def default_folder_name(info: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(info["setting"], sort_keys=True).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', info['name']).strip('-')[:60] or 'study'}-{digest[:8]}"


def _as_json(settings: Settings, to_retype: bool = False) -> dict[str, Any]:
    """With `to_retype`, FOLDER and FILE.py stand for what only the user knows."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        if not callable(value):
            return value
        name = value.spec if isinstance(value, Activation) else value.__name__
        in_python = (not isinstance(value, Activation) or value.definition.from_user) and ".py:" not in name
        return f"FILE.py:{name}" if to_retype and in_python else name

    config = {key: plain(value) for key, value in flat(settings).items()}
    for key in ("data.path", "model.name"):
        path = PureWindowsPath(config[key])  # which understands both separators
        if path.anchor or config[key].startswith("~"):
            config[key] = f"FOLDER/{path.name}" if to_retype else path.name
    return config


def _command(asked: Settings) -> str:
    """The bundled config of that name, or else the defaults, and an override for each key that differs."""
    base = asked.name if asked.name.partition(":")[0] in bundled_configs() else None
    start = _as_json(with_activations(resolve(load_config(base))))
    words = ["activations-jax", "run", *([f"--config={base}"] if base else [])]
    for key, value in _as_json(asked, to_retype=True).items():
        if value != start[key] and key not in ("notes", "published"):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            words.append(f"--config.{key}={shlex.quote(str(text))}")
    return " ".join(words)


def _fingerprints(plan: Plan) -> dict[str, list[float]]:
    settings, task = plan.settings, plan.task
    used = [each for candidate in plan.candidates.values() for each in candidate.initializer.activations]
    used += [*map(get, settings.activations), task.objective.output_activation]
    found = {each.spec: fingerprints.of_activation(each) for each in dict.fromkeys(used)}
    if settings.model.name not in BUILT_IN:
        model_class = users_class(settings.model.name)
        found[model_class.__name__] = fingerprints.of_model(
            model_class, task.input_shape, task.dataset.outputs
        )
    return found
