import csv

import numpy as np
import pandas as pd
import pytest

from activations_jax.errors import UsageError
from activations_jax.study.storage import read_table, write_table

MISREAD = [
    "=1+1",
    "-x",
    "+x",
    "@x",
    "NA",
    "nan",
    "1",
    "1e5",
    "1/2",
    "50%",
    "TRUE",
    "'x",
    "\t=1",
    "#N/A",
    "inf",
]
ORDINARY = ["relu", "<b>a_b%</b>", 'f(a="1", b=2)', "2*x", "β\nx", "e"]


@pytest.mark.parametrize("names", [MISREAD + ORDINARY, ["1", "2"], ["NA"], ["True", "False"]])
def test_names_come_back_unchanged(tmp_path, names):
    frame = pd.DataFrame({"activation": names, "seed": range(len(names))})
    write_table(frame, tmp_path / "t.csv")
    assert frame.activation.tolist() == names
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), frame)


def test_only_names_that_a_spreadsheet_would_misread_are_marked_as_text(tmp_path):
    write_table(pd.DataFrame({"activation": MISREAD + ORDINARY, "difference": -0.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    assert rows == [[name, "-0.5"] for name in [f"'{name}" for name in MISREAD] + ORDINARY]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_come_back_exactly(tmp_path, dtype):
    values = np.append(np.random.default_rng(0).lognormal(0, 9, 500), [np.nan, np.inf, -np.inf]).astype(dtype)
    write_table(pd.DataFrame({"seed": 0, "x": values}), tmp_path / "t.csv")
    np.testing.assert_array_equal(read_table(tmp_path / "t.csv").x, values.astype(float))


def test_a_file_that_is_no_table_is_named(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n"1\n')
    with pytest.raises(UsageError, match=r"t\.csv"):
        read_table(tmp_path / "t.csv")
