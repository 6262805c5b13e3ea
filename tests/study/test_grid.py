"""Tuning the rate on the first seeds alone."""

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax.study.keys import KEY, run_keys
from activations_jax.study.workfolder import WorkFolder
from tests.studies import assert_identical, run

RATES = (1e-6, 0.01, 30.0)  # far too low, right, and far too high
TUNED = {"seeds": 4, "optimizer__learning_rates": RATES, "optimizer__tuning_seeds": 1}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run(tmp_path_factory.mktemp("tuned"), **TUNED)


def test_the_other_seeds_run_only_at_the_best_rate(study, tmp_path):
    expected = [("relu", rate, 0) for rate in RATES] + [("relu", 0.01, seed) for seed in (1, 2, 3)]
    assert run_keys(study.runs) == expected
    whole = run(tmp_path, **TUNED | {"optimizer__tuning_seeds": 0})
    assert len(whole.runs) == 12
    pd.testing.assert_frame_equal(study.summary, whole.summary, atol=0.002)


def test_the_report_counts_it_as_finished_and_whole(study):
    assert "chosen on 1 of the seeds" in study.report.text
    assert not any(word in study.report.text for word in ("unfinished", "extended", "leaves out"))
    curve = study.figures["rate_and_time"].axes[0].lines[0]
    np.testing.assert_allclose(curve.get_ydata(), study.runs.query("seed == 0").validation_accuracy)


def test_it_resumes_between_its_stages(study, tmp_path, monkeypatch):
    record = WorkFolder.record

    def record_and_interrupt(*arguments):
        record(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(WorkFolder, "record", record_and_interrupt)
        run(tmp_path, **TUNED)
    assert "unfinished, with 3 of 6 runs" in aj.load_study(tmp_path).report.headline
    assert_identical(study.workdir, run(tmp_path, **TUNED).workdir)


def test_a_better_rate_found_later_gets_the_other_seeds(tmp_path):
    run(tmp_path, **TUNED | {"optimizer__learning_rates": (1e-6, 1e-4)})
    wider = run(tmp_path, **TUNED | {"optimizer__learning_rates": (1e-6, 1e-4, 0.01)})
    assert wider.summary.loc[0, ["learning_rate", "seeds"]].tolist() == [0.01, 4]
    assert len(wider.runs) == 6 and not wider.runs.duplicated(KEY).any()
    assert "extended" in wider.report.headline
