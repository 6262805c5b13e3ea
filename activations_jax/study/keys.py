"""A run's key: its activation, learning rate and seed."""

import hashlib
import json
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

KEY = ["activation", "learning_rate", "seed"]
RunKey = tuple[str, float, int]


def run_name(activation: str, learning_rate: float, seed: int) -> str:
    """A file name for a run. The hash tells apart keys that differ only in letter case or punctuation."""
    key = json.dumps([activation, float(learning_rate), int(seed)])
    readable = re.sub("[^a-z0-9]+", "_", f"{activation[:40]} lr{learning_rate:g} seed{seed}".lower())
    return f"{readable.strip('_')}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def run_keys(table: pd.DataFrame) -> list[RunKey]:
    return list(zip(*(table[name].tolist() for name in KEY), strict=True))


def rows_of(table: pd.DataFrame, keys: Sequence[RunKey]) -> pd.DataFrame:
    wanted = set(keys)
    return table[np.array([key in wanted for key in run_keys(table)], bool)].reset_index(drop=True)
