"""The labels here are noise, so a nearest neighbour beats chance only through a leak."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from activations_jax.errors import UsageError


def noise(distinct, times=1, jitter=0.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(distinct, 5)).repeat(times, axis=0)
    frame = pd.DataFrame(x + jitter * random.normal(size=x.shape)).add_prefix("x")
    return frame.assign(label=random.integers(0, 2, distinct).repeat(times))


def recalled(data):
    held_out = map(np.concatenate, zip(data.validation, data.test, strict=True))
    return KNeighborsClassifier(1).fit(*data.train).score(*held_out)


def values_by_split(data, frame, column):
    """Looks each example up by its first feature."""
    lookup = dict(zip(np.float32(frame.x0), frame[column], strict=True))
    return [[lookup[x] for x in split.inputs[:, 0]] for split in (data.train, data.validation, data.test)]


@pytest.mark.parametrize(("distinct", "times"), [(500, 2), (200, 10)])
def test_copies_stay_in_one_split(load_frame, distinct, times):
    frame = noise(distinct, times).sample(frac=1, random_state=0)
    data = load_frame(frame)
    assert recalled(data) < 0.62 < 0.8 < recalled(load_frame(frame, group="none"))
    assert len(data.test.targets) == len(frame) // 5
    assert np.bincount(data.test_groups).tolist() == [times] * (distinct // 5)
    assert len(set(zip(data.test_groups, data.test.inputs[:, 0], strict=True))) == distinct // 5
    assert any(note.startswith("Copies stay in one split") for note in data.notes)


@pytest.mark.parametrize("validation_from", ["first", "last"])
def test_copies_in_arrays_stay_together_at_either_end(tmp_path, load_file, validation_from):
    frame = noise(300, 2).sample(frac=1, random_state=0)
    np.savez(tmp_path / "d.npz", x=frame.drop(columns="label"), y=frame.label)
    assert recalled(load_file(tmp_path / "d.npz", validation_from=validation_from)) < 0.62


@pytest.mark.parametrize("bits", [2, 6])
def test_among_few_distinct_rows_repeats_are_the_data(load_frame, bits):
    x = np.random.default_rng(0).integers(0, 2, (1000, bits))
    frame = pd.DataFrame(x).assign(label=x.sum(axis=1) % 2)
    data = load_frame(frame)
    assert (data.checksum, data.test_groups) == (load_frame(frame, group="none").checksum, None)


def test_one_very_common_row_does_not_fill_the_test_split(load_frame):
    frame = noise(12, 2)
    for copied in range(0, 24, 2):
        assert len(load_frame(frame.iloc[[*range(24), *[copied] * 16]]).test.targets) == 8


def test_training_rows_that_the_users_test_split_repeats_are_left_out(load_frame):
    frame = noise(100).assign(split=["train"] * 70 + ["test"] * 30)
    data = load_frame(pd.concat([frame[-3:].assign(split="train"), frame]))
    assert data.checksum == load_frame(frame).checksum
    assert "3 train examples were left out, as the test split has them." in data.notes


PATIENTS = np.arange(600) // 10


@pytest.mark.parametrize(
    ("name", "ids", "settings"),
    [
        ("patient_id", PATIENTS, {"ignore": ("patient_id",)}),
        ("patient_id", PATIENTS, {}),
        ("Subject#", PATIENTS // 5, {}),
        ("site_id", PATIENTS // 6, {"ignore": ("site_id",)}),
        ("who", [f"{i:x}z" for i in PATIENTS], {}),
        ("tag", [f"T{i % 25}" for i in PATIENTS], {"ignore": ("tag",)}),
        ("nhs", 7 * PATIENTS, {"ignore": ("nhs",)}),
        ("tweetId", 10**18 + PATIENTS, {}),
        ("ward", PATIENTS // 20, {"group": "Ward"}),
    ],
)
def test_a_group_stays_in_one_split(load_frame, name, ids, settings):
    frame = noise(60, 10, jitter=0.05).assign(**{name: ids})
    data = load_frame(frame, **settings)
    train, validation, test = values_by_split(data, frame, name)
    assert sum(len(set(part)) for part in (train, validation, test)) == len(set(ids))
    assert len(train) + len(validation) + len(test) == 600
    assert len(set(zip(data.test_groups, test, strict=True))) == len(set(data.test_groups)) == len(set(test))
    assert data.preprocessing.input_shape == (5,)
    assert any(f"same {name!r} stay in one split" in note for note in data.notes)


def test_patients_are_not_recognised(load_frame):
    frame = noise(300, 4, jitter=0.05).assign(patient_id=np.arange(1200) // 4, visit_id=np.arange(1200) // 2)
    ignore = ("patient_id", "visit_id")
    assert recalled(load_frame(frame, ignore=ignore)) < 0.62
    assert recalled(load_frame(frame, ignore=ignore, group="none")) > 0.95


def test_rows_without_a_group_stand_alone(load_frame):
    data = load_frame(noise(600).assign(patient_id=np.where(PATIENTS < 25, PATIENTS, np.nan)))
    assert set(np.bincount(data.test_groups)) == {1, 10}


def test_the_id_of_a_class_is_no_group(load_frame):
    frame = noise(600).assign(label=PATIENTS % 6, species_id=PATIENTS % 6 + 100)
    assert load_frame(frame, ignore=("species_id",)).test_groups is None


DAYS = pd.date_range("2020-01-01", periods=200)


@pytest.mark.parametrize(
    ("name", "times", "settings"),
    [
        ("when", DAYS, {}),
        ("when", DAYS[::-1], {"ignore": ("when",)}),
        ("when", DAYS[:50].repeat(4), {}),
        ("when", np.tile(DAYS[:50], 4), {}),
        ("time", np.arange(200), {}),
        ("unixTimestamp", 1.7e9 + np.arange(200) ** 1.5, {}),
        ("age", np.random.default_rng(0).permutation(200), {"order": "age"}),
    ],
)
def test_the_latest_rows_are_tested(load_frame, name, times, settings):
    frame = noise(200).assign(label=lambda f: f.x1.cumsum(), **{name: times})
    data = load_frame(frame, **settings)
    train, validation, test = values_by_split(data, frame, name)
    assert max(train) < min(validation) <= max(validation) < min(test)
    assert (len(train), len(validation), len(test)) == (128, 32, 40)
    assert any(f"testing (the latest by {name!r})" in note for note in data.notes)


def test_times_as_an_index_or_with_a_slip_order_the_splits_too(tmp_path, load_file, load_frame):
    frame = noise(200).set_index(DAYS)
    frame.to_csv(tmp_path / "t.csv")
    slip = frame.assign(day=["soon", *DAYS[1:].astype(str)]).reset_index(drop=True)
    for data in (load_frame(frame), load_file(tmp_path / "t.csv"), load_frame(slip, ignore=("day",))):
        np.testing.assert_array_equal(data.test.inputs, np.float32(frame.iloc[160:, :5]))


def test_times_that_are_not_sorted_or_are_turned_off_order_nothing(load_frame):
    frame, shuffled = noise(200), DAYS[np.random.default_rng(0).permutation(200)]
    plain = load_frame(frame).checksum
    assert load_frame(frame.assign(day=shuffled), ignore=("day",)).checksum == plain
    assert load_frame(frame.assign(day=DAYS), ignore=("day",), order="none").checksum == plain


def test_a_named_group_comes_before_an_order_that_was_only_found(load_frame):
    frame = noise(200).assign(day=DAYS, ward=np.arange(200) % 25)
    data = load_frame(frame, group="ward")
    assert data.checksum == load_frame(frame, group="ward", order="none").checksum
    assert any("does not order the splits" in note for note in data.notes)


def test_groups_that_follow_one_another_are_split_whole_and_in_order(load_frame):
    frame = noise(200).assign(day=DAYS, patient_id=np.arange(200) // 7)
    train, validation, test = values_by_split(load_frame(frame), frame, "patient_id")
    assert max(train) < min(validation) <= max(validation) < min(test)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"day": DAYS, "user_id": np.arange(200) % 25}, {}, "'user_id' run side by side in 'day'"),
        ({"day": DAYS, "label": np.arange(200) // 100}, {}, "only the class '1'. The splits follow 'day'"),
        ({"user_id": np.arange(200) % 25, "item_id": np.arange(200) % 27}, {}, "'user_id', 'item_id' should"),
        ({"user": np.arange(200) // 8, "split": ["train", "test"] * 100}, {}, "share 25 values of 'user'"),
        ({"site": [1, 2] * 100}, {"group": "site"}, "too few groups of 'site'"),
        ({"site": ["a", "b"] * 100}, {"order": "site"}, "needs numbers or dates"),
        ({}, {"group": "label"}, "holds the target"),
        ({}, {"order": "day"}, r"no column 'day' \(data\.order\)"),
    ],
)
def test_a_leak_that_no_split_avoids_is_refused(load_frame, columns, settings, message):
    with pytest.raises(UsageError, match=message):
        load_frame(noise(200).assign(**columns), **settings)
