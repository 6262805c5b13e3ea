"""Several work folders: those of one setting become one study."""

from collections.abc import Sequence

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.study.keys import rows_of
from activations_jax.study.results import Results, same_fingerprint


def merge_by_setting(studies: Sequence[Results]) -> list[Results]:
    """One study for each setting, in the order first met."""
    _check_names(studies)
    groups: list[list[Results]] = []
    for study in studies:
        same = [group for group in groups if group[0].info["setting"] == study.info["setting"]]
        if same:
            same[0].append(study)
        else:
            groups.append([study])
    return [_merge(group) for group in groups]


def differing_keys(studies: Sequence[Results]) -> list[str]:
    """The keys of the setting on which the studies do not all agree."""
    settings = [study.info["setting"] for study in studies]
    keys = dict.fromkeys(key for setting in settings for key in setting)
    return [key for key in keys if any(setting.get(key) != settings[0].get(key) for setting in settings)]


def _check_names(studies: Sequence[Results]) -> None:
    first: dict[str, Results] = {}
    for study in studies:
        for name in study.activations:
            if name not in study.info["fingerprints"]:
                continue
            other = first.setdefault(name, study)
            if not same_fingerprint(other.info["fingerprints"][name], study.info["fingerprints"][name]):
                raise UsageError(
                    f"{name!r} is one function in {other.workdir} and another in {study.workdir}. "
                    "Report on them separately, or run one again under a new name."
                )


def _merge(parts: list[Results]) -> Results:
    folders, runs, history = {}, [], []
    for part in parts:
        # A run that two folders share is the same experiment, and counts once.
        new = [key for key in part.folders if key not in folders]
        folders.update({key: part.folders[key] for key in new})
        if new:
            runs.append(rows_of(part.runs, new))
            history.append(rows_of(part.history, new))
    first = next((part for part in parts if part.folders), parts[0])
    infos = [part.info for part in parts]
    info = {
        **first.info,
        "requests": [request for info in infos for request in info["requests"]],
        "command": "\n".join(dict.fromkeys(info["command"] for info in infos)),
        **{
            key: {name: value for info in infos for name, value in info.get(key, {}).items()}
            for key in ("parameters", "cautions")
        },
        **{key: _every_value([info[key] for info in infos]) for key in ("versions", "devices", "grouping")},
    }
    return Results(
        first.workdir,
        info,
        pd.concat(runs or [first.runs], ignore_index=True),
        pd.concat([rows for rows in history if len(rows)] or [first.history], ignore_index=True),
        list(dict.fromkeys(key for part in parts for key in part.planned)),
        folders,
    )


def _every_value(tables: list[dict[str, object]]) -> dict[str, str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: " and ".join(dict.fromkeys(str(t[key]) for t in tables if key in t)) for key in keys}
