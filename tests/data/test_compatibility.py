"""A checksum finds a user's work folder. The expected values here are what version 0.1.0 gave."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from activations_jax.data import DataSettings, Preprocessing, load


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("data"), np.random.RandomState(0)
    table = pd.DataFrame(
        {
            "x": random.randn(60).round(3),
            "town": random.choice(["Ulm", "ULM", "Kiel", ""], 60),
            "label": random.choice(["yes", "no"], 60),
        }
    )
    table.to_csv(folder / "plain.csv", index=False)
    pd.concat([table, table]).to_csv(folder / "twice.csv", index=False)
    days = pd.date_range("2020-01-01", periods=3).repeat(20)
    table.assign(day=days).to_csv(folder / "dated.csv", index=False)
    np.savez(folder / "counts.npz", x=random.randint(0, 99, (60, 4)), y=random.randn(60))
    for i in range(20):
        (folder / f"images/{i % 2}").mkdir(parents=True, exist_ok=True)
        pixels = random.randint(0, 256, (5, 4, 3)).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"images/{i % 2}/{i}.png")
    return folder


@pytest.mark.parametrize(
    ("name", "settings", "checksum"),
    [
        ("plain.csv", {}, "e46dcb63a924"),
        ("plain.csv", {"validation_from": "last", "train_size": 20}, "8ea4056bcf54"),
        ("twice.csv", {"group": "none"}, "f72cd7b99224"),
        ("dated.csv", {"order": "none", "categorical": ("day",)}, "c9076580a25a"),
        ("counts.npz", {}, "4b6f4d9d40b4"),
        ("counts.npz", {"normalize": "none"}, "4b6f4d9d40b4"),
        ("images", {}, "b589f046bda6"),
    ],
)
def test_the_data_is_the_same(folder, load_file, name, settings, checksum):
    assert load_file(folder / name, **settings).checksum.startswith(checksum)


def test_the_digits_are_the_same():
    assert load(DataSettings()).checksum.startswith("fbd227646cee")


def test_saved_preprocessing_keeps_its_one_hot_dates_and_merged_case():
    columns = [["x", 0.25, []], ["gene", None, ["aa", ""]], ["day", None, ["2020-01-01", "2020-01-02"]]]
    saved = {"input_shape": [5], "offset": [0.0] * 5, "scale": [1.0] * 5, "columns": columns}
    saved |= {"per_image": False, "byte_pixels": False, "classes": ["no", "yes"], "input_origin": [0.0] * 5}
    saved |= {"target_origin": [], "target_mean": [], "target_scale": []}
    rows = pd.DataFrame({"x": [1.5, None], "gene": ["AA", "Aa"], "day": ["2020-01-02", "2020-01-09"]})
    assert Preprocessing.from_json(saved).encode(rows).tolist() == [[1.5, 1, 0, 0, 1], [0.25, 1, 0, 0, 0]]
