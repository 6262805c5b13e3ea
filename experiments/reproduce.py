"""Runs the studies behind docs/results.md, and keeps their small files in experiments/results/.

    python -m experiments.reproduce [NAME ...] [--data=FOLDER]

A NAME selects every study whose name starts with it. A study that was interrupted resumes, and
`activations-jax report runs/claims/NAME` writes its report.
"""

import argparse
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import activations_jax as aj
from experiments.claims import TOPICS
from experiments.claims.evidence import RESULTS


def keep(name: str, info: dict, tables: dict[str, pd.DataFrame]) -> Path:
    folder = RESULTS / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.json").write_text(json.dumps(info) + "\n", encoding="utf-8")
    for stem, table in tables.items():
        table.to_csv(folder / f"{stem}.csv", index=False, float_format="%.6g", lineterminator="\n")
    return folder


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[""])
    parser.add_argument(
        "--data", type=Path, help="holds mnist/, fashion_mnist/ and cifar10/, or they download"
    )
    parser.add_argument("--work", type=Path, default=Path("runs/claims"), help="where the work folders go")
    arguments = parser.parse_args(words)
    jobs = {name: (topic, job) for topic in TOPICS for name, job in topic.STUDIES.items()}
    if unknown := [start for start in arguments.names if not any(name.startswith(start) for name in jobs)]:
        parser.error(f"no study starts with {unknown[0]}. There are: {', '.join(jobs)}")

    for name, (topic, job) in jobs.items():
        if not name.startswith(tuple(arguments.names)):
            continue
        print(name, flush=True)
        if callable(job):  # a measurement that trains no network
            keep(name, {"name": name, "versions": {"jax": version("jax")}}, {"runs": job()})
            continue
        if arguments.data:
            job.data.path = (arguments.data / job.data.name).resolve()
        study = aj.run_study(job, arguments.work / name, report=False)
        tables = {
            stem: getattr(study, stem) for stem in ("runs", *getattr(topic, "ALSO_KEPT", {}).get(name, ()))
        }
        # A bit for each test example, so that intervals cover the test set as the report's do.
        np.savez_compressed(
            keep(name, study.info, tables) / "scores.npz", right=np.packbits(study.scores, axis=1)
        )


if __name__ == "__main__":
    main()
