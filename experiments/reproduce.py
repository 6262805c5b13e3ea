"""Runs the studies behind docs/results.md, and keeps their small files in experiments/results/.

    python -m experiments.reproduce [NAME ...] [--data=FOLDER]

A NAME selects every study whose name starts with it. A study that was interrupted resumes, and
`activations-jax report runs/claims/NAME` writes its report.
"""

import argparse
import functools
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import activations_jax as aj
from activations_jax.study.cores import use_cores
from experiments.claims import STUDIES
from experiments.claims.evidence import RESULTS
from experiments.claims.jobs import Job

MOST_DEVICES = 4  # a stage of tuning has about as many runs


def write(folder: Path, info: dict, tables: dict[str, pd.DataFrame]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "study.json").write_text(json.dumps(info) + "\n", encoding="utf-8")
    for stem, table in tables.items():
        table.to_csv(folder / f"{stem}.csv", index=False, float_format="%.6g", lineterminator="\n")


def keep(job: Job, workdir: Path, folder: Path) -> None:
    study = aj.load_study(workdir)
    tables = {stem: getattr(study, stem) for stem in ("runs", *job.tables)}
    if job.baselines:
        summaries = [
            aj.load_study(workdir, baseline=each).summary.assign(against=each) for each in job.baselines
        ]
        write(folder, study.info, tables | {"summaries": pd.concat(summaries)})
    else:
        write(folder, study.info, tables)
        # A bit for each test example, so that intervals cover the test set as the report's do.
        np.savez_compressed(folder / "scores.npz", right=np.packbits(study.scores, axis=1))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[""])
    parser.add_argument("--data", type=Path, help="holds mnist/, cifar10/ and shakespeare/, or they download")
    parser.add_argument("--work", type=Path, default=Path("runs/claims"), help="where the work folders go")
    arguments = parser.parse_args(words)
    if unknown := [start for start in arguments.names if not any(name.startswith(start) for name in STUDIES)]:
        parser.error(f"no study starts with {unknown[0]}. There are: {', '.join(STUDIES)}")

    use_cores(MOST_DEVICES)
    on_disk = {"data.path": arguments.data.resolve()} if arguments.data else {}
    for name, job in STUDIES.items():
        if not name.startswith(tuple(arguments.names)):
            continue
        print(name, flush=True)
        if isinstance(job, Job):
            run = functools.partial(aj.search, candidates=job.candidates) if job.candidates else aj.run_study
            run(job.config(on_disk), arguments.work / name, report=False)
            keep(job, arguments.work / name, RESULTS / name)
        else:
            write(RESULTS / name, {"name": name, "versions": {"jax": version("jax")}}, {"runs": job()})


if __name__ == "__main__":
    main()
