import csv
import io

import numpy as np
import pandas as pd
import pytest

from activations_jax.errors import UsageError

HEADER = ["length", "income", "city", "species"]
CITIES = ["Zürich", "New York, NY", "Zürich", "Oslo", "Zürich"]
ROWS = [
    [i / 4 - 3, "" if i % 9 == 0 else 1000 + i % 7 * 1250, CITIES[i % 5], ["café", "iris"][i % 2]]
    for i in range(40)
]


def text(rows=ROWS, header=HEADER, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return stream.getvalue()


def changed(column, change, rows=ROWS):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] for row in rows]


def with_cell(row, column, value):
    return text([*ROWS[:row], *changed(column, lambda _: value, [ROWS[row]]), *ROWS[row + 1 :]])


def with_column(name, values):
    return text([[value, *row] for value, row in zip(values, ROWS, strict=False)], [name, *HEADER])


@pytest.fixture
def load_text(tmp_path, load_file):
    def load(content, target="species", **settings):
        (tmp_path / "T.CSV").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_file(tmp_path / "T.CSV", target=target, **settings)

    return load


DECIMAL_COMMAS = changed(0, lambda x: str(x).replace(".", ","))
SAME = {
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t").encode("utf-16"),
    "windows": text(lineterminator="\r\n").encode("cp1252"),
    "blank lines": "\n" + text().replace("\n", "\n\n,,,\n"),
    "title": "Flowers, by species\nTarget:,species,,\n\n" + text(),
    "trailing separator": text().replace("\n", ",\n"),
    "quoted": text(quoting=csv.QUOTE_ALL),
    "padded header": text(header=[" Length", "INCOME ", "City", " Species "]),
    "repeated header": text(ROWS[:20]) + text(ROWS[20:]),
    "decimal commas": text(DECIMAL_COMMAS, delimiter=";"),
    "thousands": text(changed(1, lambda x: x and f"${x:,}")),
    "german thousands": text(
        changed(1, lambda x: x and f"{x:_}".replace("_", "."), DECIMAL_COMMAS), delimiter=";"
    ),
    "french thousands": text(changed(1, lambda x: x and f"{x:_} €".replace("_", "\u202f"))),
    "named gaps": text(changed(1, lambda x: x or "N/A")),
    "letter case": with_cell(2, 2, " ZÜRICH").replace("iris", "Iris ", 3),
    "labels with gaps": text(changed(3, {"café": 1, "iris": 5}.get)),
    "pandas index": with_column("", [*range(20), *range(20)]),
    "unlabelled row": text([*ROWS, [1, 2, "Oslo", ""]]),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it(load_text, form):
    data = load_text(SAME[form])
    assert data.checksum == load_text(text()).checksum
    assert data.preprocessing.classes == ((1, 5) if form == "labels with gaps" else ("café", "iris"))


@pytest.mark.parametrize(
    ("form", "note"),
    [("title", "Flowers, by species"), ("repeated header", "'22'"), ("unlabelled row", ": 1")],
)
def test_no_row_is_left_out_without_a_note(load_text, form, note):
    assert any("left out" in each and note in each for each in load_text(SAME[form]).notes)


REFUSED = {
    r"T\.CSV, row 5: '4\.x' in column 'length' is not a number": with_cell(3, 0, "4.x"),
    "row 7: 'inf' in column 'income' is not a finite": "\n\n" + with_cell(3, 1, "inf"),
    r"row 5: '\+-inf' in column 'income' is not a number": with_cell(3, 1, "+-inf"),
    "row 41 has 2 fields, and the header has 4": text()[:-16],
    "row 42 has 5 fields": text() + "1,2,Oslo,iris,3\n",
    "row 42 opens a quote": text() + '1,2,Oslo,"iris\n1,2,Oslo,iris\n',
    "row 42 starts with 'Total'": text() + "Total,2,,\n",
    "row 3: '2,250' .* decimal mark or a thousands": text(
        changed(1, lambda x: x and f"{x:,}", changed(0, int))
    ),
    r"row 2: '1\.250' .* decimal mark or a thousands": "a;species\n1.250;x\n900;y\n",
    "row 5: '10 20' in column 'income' is not a number": with_cell(3, 1, "10 20"),
    "names two columns 'city'": with_column("city", "ab" * 20),
    "no column 'species' .* 'length', 'income', 'city', 'kind'": text(
        header=[*HEADER[:3], "kind"], delimiter=";"
    ),
    "row 4: 'tset' in column 'split'": with_column("split", ["train", "test", "tset"] * 14),
    "a header and no rows": text([]),
    "not a text file": b"PK\x03\x04\x14\x00\x06\x00",
    "Is it empty": "",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_broken_or_ambiguous_table(load_text, message):
    with pytest.raises(UsageError, match=message):
        load_text(REFUSED[message])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.random.default_rng(0).permutation(40)),
        ("record", range(5000, 9000, 17)),
        ("PatientId", [i * 31 % 41 * 9 for i in range(40)]),
        ("Sample code number", [i * 7919 % 1009 for i in range(40)]),
        ("batch", range(1000, 1120, 3)[::-1]),
        ("name", [f"plant {i}" for i in range(40)]),
    ],
)
def test_an_id_is_refused_until_ignored(load_text, name, values):
    with pytest.raises(UsageError, match=f"Add '{name}' to data.ignore"):
        load_text(with_column(name, values))
    assert load_text(with_column(name, values), ignore=(name.upper(),)).checksum == load_text(text()).checksum


@pytest.mark.parametrize(
    ("name", "values", "features"),
    [
        ("acid", [i * 7919 % 1009 for i in range(40)], 1),
        ("store_id", [1, 2] * 20, 1),
        ("kids", ["0", "1", "3+"] * 14, 3),
    ],
)
def test_other_columns_are_features(load_text, name, values, features):
    assert load_text(with_column(name, values)).preprocessing.input_shape == (5 + features,)


@pytest.mark.parametrize(
    "classes",
    [("+", "-"), ("A", "a"), ("EU", "NA"), ("mild", "None"), ("a", "猫"), ("CO", "Co"), ("B", "B+")],
)
def test_labels_that_only_look_missing_or_alike(load_text, classes):
    data = load_text(text(changed(3, lambda label: classes[label == "iris"])))
    assert data.preprocessing.classes == classes


TRAIN = "size,colour,label\n" + "1,red,0\n2,red,1\n10,blue,0\n,red,1\n"
HELD_OUT = "label,colour,size\n" + "0,green,900\n1,blue,\n" * 3


@pytest.fixture
def split_table(tmp_path, load_file):
    for name, content in {"my_train.csv": TRAIN, "valid.csv": HELD_OUT, "test.csv": HELD_OUT}.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    return load_file(tmp_path)


def test_encoding_and_imputation_come_from_the_training_rows(split_table):
    assert split_table.test.inputs[:2].tolist() == [[900, 0, 0], [2, 0, 1]]
    assert split_table.preprocessing.offset == (3.75, 0, 0)
    assert any("median of the training rows, in 'size'" in note for note in split_table.notes)
    assert any("one-hot encoded from the training rows, in 'colour'" in note for note in split_table.notes)


def test_prediction_encodes_as_training_did(split_table, tmp_path):
    encode = split_table.preprocessing.encode
    frame = pd.read_csv(tmp_path / "test.csv")
    for raw in [tmp_path / "test.csv", frame, frame.convert_dtypes(), frame[["size", "colour"]].to_numpy()]:
        np.testing.assert_array_equal(encode(raw), split_table.test.inputs, strict=True)
    assert encode([{"Size": 1.125, "colour": "RED", "note": "1,5"}]).tolist() == [[1.125, 1, 0]]
    with pytest.raises(UsageError, match="has no column 'colour'"):
        encode(frame[["size"]])
    with pytest.raises(UsageError, match="row 1: 'big' in column 'size' is not a number"):
        encode(frame.assign(size="big"))


def test_a_column_of_splits_is_followed(load_text):
    data = load_text(with_column("Set", ["train"] * 30 + ["Val"] * 6 + ["TEST"] * 4))
    assert data.test.inputs[:, 0].tolist() == [row[0] for row in ROWS[36:]]
    assert (data.train.inputs.shape, len(data.validation.inputs)) == ((30, 5), 6)


def test_regression_keeps_the_users_units(load_text):
    data = load_text("x,y\n" + "".join(f"{x},{x * x / 2}\n" for x in range(30)), target="y")
    np.testing.assert_array_equal(data.train.targets, data.train.inputs**2 / 2)


def test_the_target_is_not_guessed(load_text):
    with pytest.raises(UsageError, match=r"Set data\.target .*'length', 'income', 'city', 'species'"):
        load_text(text(), target="")
    with pytest.raises(UsageError, match=r"no column 'cty' \(data\.ignore\)"):
        load_text(text(), ignore=("cty",))


def test_too_large_for_memory(load_text, little_memory):
    with pytest.raises(UsageError, match=r"Set data\.path to a smaller table"):
        load_text(text())


def test_one_row_of_a_frame_with_a_number_for_a_truth_value(tmp_path, load_file):
    frame = pd.DataFrame({"size": [1.5, 2.5] * 20, "ripe": [True, False] * 20, "target": ["a", "b"] * 20})
    frame.to_csv(tmp_path / "fruit.csv", index=False)
    encode = load_file(tmp_path / "fruit.csv").preprocessing.encode
    assert encode(pd.Series({"size": 1.5, "ripe": 1})).tolist() == encode(frame)[:1].tolist()


RANDOM = np.random.default_rng(0)


def noise(rows, **columns):
    return pd.DataFrame({"x": RANDOM.normal(size=rows), "label": np.arange(rows) % 2} | columns)


@pytest.mark.parametrize("steps", [np.full(200, 3), RANDOM.integers(1, 50, 200)])
def test_a_later_column_that_rises_with_the_class_is_an_id(load_frame, steps):
    frame = noise(200, label=np.arange(200) // 100, lot=1000 + steps.cumsum())
    with pytest.raises(UsageError, match="'lot' looks like an ID"):
        load_frame(frame if np.ptp(steps) else frame.sample(frac=1, random_state=0))


def test_a_table_may_be_sorted_by_a_measurement(load_frame):
    assert load_frame(noise(200, area=RANDOM.integers(1, 50, 200).cumsum())).train.inputs.shape[1] == 2


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"oak": 20, "elm": 20, "oak.": 10, "elm.": 10}, r"'elm\.' \(10\) beside 'elm' \(20\), 'oak\.'"),
        ({"yes": 497, "no": 500, "yse": 3}, r"'yse' \(3\) beside 'yes' \(497\)"),
        ({"benign": 30, "malignant": 30, "malignent": 1}, "'malignent'"),
        ({"not spam": 30, "spam": 30, "not_spam": 30}, "'not_spam'"),
    ],
)
def test_stray_labels_are_named(load_frame, counts, message):
    frame = noise(sum(counts.values()), label=np.repeat(list(counts), list(counts.values())))
    with pytest.raises(UsageError, match=message):
        load_frame(frame)
    assert load_frame(frame, task="classification").outputs == len(counts)


@pytest.mark.parametrize("names", [("im", "imL"), ("normal", "abnormal"), ("type 1", "type 2"), ("A", "A-")])
def test_a_rare_class_may_have_a_similar_name(load_frame, names):
    assert load_frame(noise(200, label=np.repeat(names, [197, 3]))).outputs == 2


def test_letter_case_tells_short_codes_apart_and_is_reported_where_it_does_not(load_frame):
    data = load_frame(noise(60, gene=["AA", "Aa", "aa"] * 20, ripe=["Yes", "yes", "No", "no", "no"] * 12))
    encoded = data.preprocessing.encode(pd.DataFrame({"x": 0, "gene": ["AA", "Aa", "aa"], "ripe": "YES"}))
    assert (encoded[:, 1:4] @ encoded[:, 1:4].T).tolist() == np.eye(3).tolist()
    assert encoded[:, 4:].tolist() == [[0, 1]] * 3
    assert any("one category" in note and "ripe: no/No" in note for note in data.notes)


def test_numbers_can_be_categories(load_frame):
    frame = noise(60, zone=[10, 20, 30, 30, 30, 20] * 10)
    data = load_frame(frame, categorical=("Zone",))
    assert data.checksum == load_frame(frame.assign(zone="z" + frame.zone.astype(str))).checksum
    assert data.checksum == load_frame(frame.astype({"zone": "category"})).checksum
    encoded = data.preprocessing.encode(pd.DataFrame({"x": 0, "zone": [30, 30.0, "30.0", 40]}))
    assert encoded[:, 1:].tolist() == [[1, 0, 0]] * 3 + [[0, 0, 0]]
    assert load_frame(noise(60, label=np.arange(60) % 6 + 5), categorical=("label",)).outputs == 6


@pytest.mark.parametrize("stray", [1e12, -9999])
def test_a_column_survives_a_few_stray_values(load_frame, stray):
    frame = noise(1000)
    frame["label"] = frame.x > 0
    frame.loc[[5, 300, 700], "x"] = stray
    data = load_frame(frame)
    normalize, encode = data.preprocessing.normalize, data.preprocessing.encode
    assert np.subtract(*np.percentile(normalize(data.test.inputs), [84, 16])) == pytest.approx(2, abs=0.3)
    assert abs(normalize(encode(frame))).max() < 5
    assert any(f"x = {stray:g} in example 301" in note for note in data.notes)


def test_a_long_tail_is_left_alone(load_frame):
    frame = noise(1000, x=RANDOM.lognormal(0, 3, 1000))
    assert load_frame(frame).preprocessing.encode(frame).max() == np.float32(frame.x.max())


DAYS = pd.date_range("1999-12-20", periods=40)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d 0:00", "%Y%m%d", "%b %d, %Y", "%d-%b-%y",
     "%A %d %B %Y", "%Y-%m-%dT02:00:00+02:00", "%m-%d-%Y 12:00 AM", "%a %b %d 00:00:00 PST %Y"],
)  # fmt: skip
def test_a_date_is_a_number_however_it_is_spelt(load_text, form):
    frame = pd.DataFrame({"day": DAYS.strftime(form), "level": np.sin(np.arange(40))})
    data = load_text(frame.to_csv(index=False), target="level")
    since_1970 = DAYS.to_numpy().astype("datetime64[D]").astype(float)
    assert data.test.inputs[:, 0].tolist() == since_1970[32:].tolist()
    # The second of January is the one row that does not show whether the day comes first.
    for raw in (frame[13:14], pd.DataFrame({"day": DAYS[13:14]}), [{"day": DAYS[13].date()}]):
        assert data.preprocessing.encode(raw).item() == since_1970[13]


@pytest.mark.parametrize("third", ["2020Q3", "2020-07", "07/2020", "July 2020"])
def test_quarters_and_months_count_from_their_first_day(load_frame, third):
    encode = load_frame(noise(40, when=DAYS)).preprocessing.encode
    assert encode([[0, third]]).tolist() == encode([[0, "2020-07-01"]]).tolist()


def test_dates_that_cannot_be_read(load_frame):
    with pytest.raises(UsageError, match=r"row 2: '01/02/2020' .* day or the month first"):
        load_frame(noise(12, day=[f"01/{month:02}/2020" for month in range(1, 13)]))
    with pytest.raises(UsageError, match="row 40: '2000-02-30' in column 'day' is not a date"):
        load_frame(noise(40, day=[*DAYS[:39].astype(str), "2000-02-30"]))


@pytest.mark.parametrize(
    "codes", [("10-12-14", "5-10-5"), ("1-3", "4-9"), ("May", "June"), ("6:00", "14:00")]
)
def test_codes_are_not_dates(load_frame, codes):
    assert load_frame(noise(40, code=np.repeat(codes, 20))).preprocessing.input_shape == (3,)
