"""From work folders to a written report, and where that report goes."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from activations_jax.errors import UsageError
from activations_jax.report.document import Document
from activations_jax.report.report import build_report
from activations_jax.report.suite_comparison import conclude_suite
from activations_jax.report.suite_report import SuiteReport
from activations_jax.study.folder_reader import holds_study
from activations_jax.study.results import load_results
from activations_jax.study.suite_folder import holds_suite, read_suite


def write_report(
    folders: str | Path | Sequence[str | Path], baseline: str | None = None, out: str | Path | None = None
) -> Document:
    """Write the report into `out`: by default the one work folder, or a new folder beside several."""
    given = [Path(folders)] if isinstance(folders, str | Path) else [Path(folder) for folder in folders]
    distinct = {folder.resolve(): folder for folder in given}
    if not distinct:
        raise UsageError("Name at least one work folder to report on.")
    report = _report_on(list(distinct.values()), baseline)
    if out is None and len(distinct) == 1:
        out = given[0]
    elif out is None:
        digest = hashlib.sha256(b"\0".join(sorted(map(os.fsencode, distinct)))).hexdigest()
        out = next(iter(distinct)).parent / f"report-{digest[:8]}"
    elif (holds_suite(Path(out)) or holds_study(Path(out))) and list(distinct) != [Path(out).resolve()]:
        raise UsageError(
            f"{out} is a work folder, whose own report this would replace. Name another with --out."
        )
    elif not (Path(out) / "report.html").exists():
        for stem in ("summary", *report.tables):
            if any(Path(out).glob(f"{stem}.*")):
                raise UsageError(
                    f"{out} has a {stem} file that is not from a report. Name another with --out."
                )
    report.write(Path(out))
    return report


def _report_on(folders: list[Path], baseline: str | None) -> Document:
    if len(folders) == 1 and holds_suite(folders[0]):
        members, order = read_suite(folders[0])
        return SuiteReport(conclude_suite(members, baseline, order))
    studies, known = [], []
    for folder in folders:
        if holds_suite(folder):
            known += (members := read_suite(folder)[0])
            studies += [each.results for each in members if each.results]
        else:
            studies.append(load_results(folder))
    if not studies:
        raise UsageError("No run has finished in these folders yet.")
    return build_report(studies, baseline, known)
