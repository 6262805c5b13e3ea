"""Whether a work folder can take a plan, and the folder as that plan continues it."""

import dataclasses
import logging
from pathlib import Path

from activations_jax.errors import UsageError
from activations_jax.study import identity
from activations_jax.study.code_matching import is_same_function, is_same_model
from activations_jax.study.folder_reader import holds_study
from activations_jax.study.plan import Plan
from activations_jax.study.record import Record
from activations_jax.study.workfolder import WRITTEN_HERE, WorkFolder, require_none_of


def folder_for(plan: Plan, record: Record, path: Path) -> WorkFolder:
    """The folder with the plan as its last request, if its runs are comparable. This writes nothing."""
    if not holds_study(path):
        require_none_of(WRITTEN_HERE, path, "study")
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
        for spec, activation in plan.functions.items()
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
