"""From work folders to a written report, and where that report goes."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from activations_jax.errors import UsageError
from activations_jax.report.report import Report, build_report
from activations_jax.study.results import load_results


def write_report(
    folders: str | Path | Sequence[str | Path], baseline: str | None = None, out: str | Path | None = None
) -> Report:
    """Write the report into `out`: by default the one work folder, or a new folder beside several."""
    given = [Path(folders)] if isinstance(folders, str | Path) else [Path(folder) for folder in folders]
    distinct = {folder.resolve(): folder for folder in given}
    if not distinct:
        raise UsageError("Name at least one work folder to report on.")
    report = build_report([load_results(folder) for folder in distinct.values()], baseline)
    if out is None and len(distinct) == 1:
        out = given[0]
    elif out is None:
        digest = hashlib.sha256(b"\0".join(sorted(map(os.fsencode, distinct)))).hexdigest()
        out = next(iter(distinct)).parent / f"report-{digest[:8]}"
    elif (Path(out) / "study.json").exists() and list(distinct) != [Path(out).resolve()]:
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
