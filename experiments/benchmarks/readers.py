"""CPU seconds that `load` takes for each kind of file, and for ten times the examples: see docs/data.md."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from activations_jax.data import DataSettings, load

random = np.random.default_rng(0)


def table(rows):
    numbers = pd.DataFrame(random.normal(size=(rows, 10)).round(4)).add_prefix("x")
    return numbers.assign(town=random.choice(["Ulm", "Kiel"], rows), label=random.integers(0, 2, rows))


def csv(path, rows):
    table(rows).to_csv(path, index=False)


def arff(path, rows):
    frame = table(rows)
    kinds = {"town": "{Ulm,Kiel}", "label": "{0,1}"}
    header = "".join(f"@attribute {name} {kinds.get(name, 'real')}\n" for name in frame)
    path.write_text(f"{header}@data\n{frame.to_csv(index=False, header=False)}", encoding="utf-8")


def dated(path, rows):
    times = pd.date_range("2020-01-01", periods=rows, freq="h").strftime("%d/%m/%Y %H:%M")
    table(rows).assign(time=times).to_csv(path, index=False)


def grouped(path, rows):
    table(rows // 2).assign(user_id=np.arange(rows // 2) // 5).loc[np.arange(rows) // 2].to_csv(
        path, index=False
    )


def pixels(count):
    return random.integers(0, 256, (count, 32, 32, 3), np.uint8)


def images(path, count):
    for i, image in enumerate(pixels(count)):
        (path / str(i % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path / f"{i % 2}/{i}.png")


# Each writes its file, or returns a DataFrame.
CASES = [
    ("CSV of 12 columns", "t.csv", 20_000, csv),
    ("The same, gzipped", "t.csv.gz", 20_000, csv),
    ("The same as ARFF", "t.arff", 20_000, arff),
    ("The same as a DataFrame", "", 20_000, lambda _, rows: table(rows)),
    ("The same as `.xlsx`", "t.xlsx", 2_000, lambda path, rows: table(rows).to_excel(path, index=False)),
    ("CSV with sorted dates", "t.csv", 20_000, dated),
    ("CSV with groups and copies", "t.csv", 20_000, grouped),
    (
        "`.npz` of 32 × 32 × 3 images",
        "t.npz",
        5_000,
        lambda path, n: np.savez(path, pixels(n), np.arange(n) % 2),
    ),
    ("PNG files of 32 × 32 × 3", "images", 1_000, images),
]


def seconds(name, count, write):
    with tempfile.TemporaryDirectory() as folder:
        frame = write(Path(folder, name), count)
        settings, times = DataSettings("file", str(Path(folder, name)) if name else frame), []
        for _ in range(3):
            start = time.process_time()
            load(settings)
            times.append(time.process_time() - start)
    return statistics.median(times)


if __name__ == "__main__":
    for title, name, count, write in CASES:
        small, large = (seconds(name, each, write) for each in (count, 10 * count))
        print(f"| {title} | {count:,} | {small:.2f} | {large:.1f} |", flush=True)
