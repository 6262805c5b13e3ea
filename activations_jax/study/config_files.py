"""Finding a config or a suite by name or path, and overriding its keys."""

import inspect
import itertools
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from activations_jax.errors import UsageError, unknown
from activations_jax.functions import load_from_file
from activations_jax.study.config import Settings, default_config, flat, require_key
from activations_jax.study.suite_config import Config, is_suite, named_settings, naming
from activations_jax.study.variation import variations


def bundled_configs() -> dict[str, Path]:
    folder = Path(str(resources.files("activations_jax.configs")))
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def load_config(
    reference: str | Path | None,
    overrides: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
) -> Any:
    """The config `NAME_OR_FILE[:preset]`, or with None the defaults, after `overrides` by dotted key.

    A suite is a dict of configs by the settings' names, and `overrides` reach them all. `vary` makes one,
    with a setting for each combination of the values that it gives by dotted key.
    """
    overrides, vary = overrides or {}, vary or {}
    if both := sorted(overrides.keys() & vary.keys()):
        raise UsageError(f"{both[0]} is both varied and set. Leave out one of the two.")
    found, name = _read(str(reference)) if reference else ({}, Settings.name)
    if not is_suite(found) and not vary:
        return _built(found, name, overrides)
    bases = named_settings(found) if is_suite(found) else {"": found}
    suite = {}
    for (base_name, base), (varied, values) in itertools.product(
        bases.items(), variations(vary, len(bases)).items()
    ):
        setting = ", ".join(filter(None, (base_name, varied)))
        with naming(setting):
            suite[setting] = _built(base, name, {**overrides, **values})
    return suite


def _built(base: Config, name: str, overrides: Mapping[str, Any]) -> ConfigDict:
    config, values = default_config(), flat(base)
    if values.get("name", Settings.name) == Settings.name:
        values["name"] = name
    for key, value in {**values, **overrides}.items():
        require_key(key)
        config.update_from_flattened_dict({key: tuple(value.items()) if isinstance(value, dict) else value})
    return config


def _read(reference: str) -> tuple[Config, str]:
    """What the file's `get_config` returns, and the name for it."""
    match = re.fullmatch(r"(.+\.py|[^:]*)(?::(.*))?", reference, re.DOTALL)
    source, preset = match.groups() if match else (reference, None)
    if not source.endswith(".py") and source not in bundled_configs():
        raise unknown("config", source, [*bundled_configs(), "FILE.py"])
    path = Path(source) if source.endswith(".py") else bundled_configs()[source]
    get_config: Any = load_from_file(f"{path}:get_config")
    if preset and not inspect.signature(get_config).parameters:
        raise UsageError(f"{path.name} has no presets, so leave out ':{preset}'.")
    try:
        config = get_config(preset) if preset else get_config()
    except Exception as error:
        raise UsageError(f"get_config in {path.name} failed: {error}") from error
    if not isinstance(config, ConfigDict | Mapping):
        raise UsageError(
            f"get_config in {path.name} must return a ConfigDict or a dict of them, not {config!r}."
        )
    return config, f"{path.stem}:{preset}" if preset else path.stem
