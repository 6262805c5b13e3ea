import bz2
import gzip
import io
import lzma
import typing
import zipfile

import numpy as np
import pandas as pd
import pytest

from activations_jax.data import DataSettings
from activations_jax.errors import UsageError

RANDOM = np.random.default_rng(0)
TREES = pd.DataFrame(
    {
        "depth": RANDOM.uniform(1, 9, 40).round(3),
        "width": RANDOM.uniform(1, 90, 40).round(3),
        "kind": ["elm", "red oak"] * 20,
    }
)
CSV = TREES.to_csv(index=False)
BARE = TREES.to_csv(index=False, header=False)
SPACED = TREES.to_csv(index=False, sep=" ")
ARFF = (
    "% Trees\n@RELATION 'some trees'\n\n@attribute depth real\n@Attribute\t'width' numeric\n"
    "@attribute \"kind\" { elm, 'red oak'}\n@DATA\n% measured\n"
    + BARE.replace("red oak", "'red oak'").replace(",", ", ")
    + "%\n"
)


def from_r(separator):
    rows = [f'"tree {i}",{d},{w},"{kind}"\n' for i, (d, w, kind) in enumerate(TREES.to_numpy())]
    return "".join(['"depth","width","kind"\n', *rows]).replace(",", separator)


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(title="", header=True, **sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, header=header, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = title
    return content.getvalue()


NOTES = pd.DataFrame({"variable": ["height"], "unit": ["m"]})
WITH_HEADER = {
    "commas.data": CSV,
    "no suffix": CSV,
    "spaces.txt": SPACED.replace(" ", "   ").replace("red   oak", "red oak").replace("\n", " \n  "),
    "numpy.dat": "# Trees of one wood\n# " + SPACED,
    "r.tsv": from_r("\t"),
    "r.txt": from_r(" "),
    "t.csv.gz": gzip.compress(CSV.encode()),
    "t.CSV.BZ2": bz2.compress(CSV.encode()),
    "t.xz": lzma.compress(CSV.encode()),
    "t.zip": zipped(**{"a/t.csv": CSV, "README.txt": "Trees", "__MACOSX/a/._t.csv": "?"}),
    "t.arff": ARFF,
    "double.arff.gz": gzip.compress(ARFF.replace("'", '"').replace("\n", "\r\n").encode()),
    "t.xlsx": workbook(trees=TREES),
    "sheets.xlsx": workbook("Trees, by kind", notes=NOTES, trees=TREES, empty=pd.DataFrame()),
}
WITHOUT_HEADER = {
    "t.data": BARE + "\n",
    "comment.csv": "# depth, width and kind\n# of trees\n" + BARE,
    "semicolons.csv": BARE.replace(",", ";").replace(".", ","),
    "spaces and tabs.data": SPACED.partition("\n")[2].replace(' "', '\t"'),
    "t.xlsx": workbook(header=False, trees=TREES),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def expected(tmp_path, load_file):
    np.savez(tmp_path / "d.npz", x=TREES[["depth", "width"]].to_numpy(), y=np.array(TREES.kind, str))
    return load_file(tmp_path / "d.npz")


@pytest.mark.parametrize(
    ("name", "target"), [*((name, "kind") for name in WITH_HEADER), *((name, "3") for name in WITHOUT_HEADER)]
)
def test_a_table_as_it_is_published(saved, load_file, expected, name, target):
    path = saved(name, (WITH_HEADER if target == "kind" else WITHOUT_HEADER)[name])
    data = load_file(path, target=target)
    assert (data.checksum, data.preprocessing.classes) == (expected.checksum, ("elm", "red oak"))
    np.testing.assert_array_equal(data.preprocessing.encode(path), np.float32(TREES[["depth", "width"]]))
    assert str(path.parent) not in str(data.notes)


@pytest.mark.parametrize(
    ("rows", "target"),
    [
        (
            [[i / 7, 2 if i == 30 else i % 2, 7] for i in range(60)],
            2,
        ),  # a later row holds the target's number
        ([[1 + i % 2, 0, 0, i * 7 % 255, i * i % 255] for i in range(40)], 1),
        ([["ab"[i % 2], "xyz"[i % 3], "pq"[i // 20]] for i in range(40)], 1),
        ([[1.5, "", "", "", "a"], *([i / 7, 1, 2, 3, "ab"[i % 2]] for i in range(39))], 5),
    ],
)
def test_no_row_is_taken_for_a_header(saved, load_file, load_frame, rows, target):
    frame = pd.DataFrame(rows).add_prefix("c")
    data = load_file(saved("t.csv", frame.to_csv(index=False, header=False)), target=str(target))
    assert sum(len(split.targets) for split in (data.train, data.validation, data.test)) == len(rows)
    assert data.checksum == load_frame(frame, target=f"c{target - 1}").checksum


@pytest.mark.parametrize("header", ["0,1,2", "2018,2019,2020", "depth,2019,2020"])
def test_a_header_may_hold_numbers(saved, load_file, expected, header):
    data = load_file(saved("t.csv", f"{header}\n{BARE}"), target=header.split(",")[-1])
    assert data.checksum == expected.checksum
    assert "Row 1 of t.csv was taken as the header." in data.notes


def test_columns_go_by_number_in_every_key_and_in_prediction(saved, load_file):
    path = saved("t.csv", TREES.assign(n=range(40), z=[1, 2] * 20).to_csv(index=False, header=False))
    encode = load_file(path, target="3", ignore=("4",), categorical=("5",)).preprocessing.encode
    for raw in (pd.read_csv(path, header=None)[:1], [[*TREES.iloc[0, :2], 1]]):
        assert encode(raw).tolist() == encode(path)[:1].tolist()
    assert encode(path).shape == (40, 4)


@pytest.mark.parametrize(
    ("name", "content", "target", "message"),
    [
        ("t.csv", BARE, "", "no header, so its columns go by their numbers, from 1 to 3"),
        ("t.csv", BARE, "elm", "no column 'elm' .* no header"),
        ("t.csv", BARE, "4", "no column '4' .* no header"),
        ("t.csv", CSV, "3", "no column '3' .* 'depth', 'width', 'kind'"),
        ("t.csv", "width,kind\n" + BARE, "kind", "row 2 has 3 fields"),
        ("t.csv", "a,kind\n51,5,elm\n72,5,oak\n", "kind", "row 2 has 3 fields"),
        ("t.csv", "0,1,2\n0,1,0\n1,1,2\n", "2", "row 1 could be a header or an example"),
        ("t.txt", SPACED + "1.5  elm\n", "kind", "row 42 has 2 fields"),
        ("t.arff", ARFF + "1,2,elm,4\n", "kind", "row 50 has 4 fields"),
        ("t.arff", ARFF + "{0 1.5, 2 elm}\n", "kind", "Sparse ARFF"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-30], "kind", "cannot be unpacked"),
        ("t.zip", zipped(**{"red.csv": CSV, "white.csv": CSV}), "kind", "has 'red.csv', 'white.csv'"),
        ("t.xlsx", workbook(north=TREES, south=TREES), "kind", "has 'north', 'south'"),
        ("t.xlsx", CSV, "kind", "cannot be read as a workbook"),
        ("t.json", TREES.to_json(), "kind", "not in a format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals(saved, load_file, name, content, target, message):
    with pytest.raises(UsageError, match=message):
        load_file(saved(name, content), target=target)


def test_a_small_file_that_unpacks_to_too_much(saved, load_file, little_memory):
    with pytest.raises(UsageError, match="too much for the free memory"):
        load_file(saved("t.csv.bz2", bz2.compress(b"1,2\n" * 10**5)))


@pytest.mark.parametrize("packed", [False, True])
def test_a_contest_whose_test_table_has_no_target(tmp_path, saved, load_file, expected, packed):
    files = {
        "train.csv": CSV,
        "train.csv.zip": zipped(**{"train.csv": CSV}),
        "test.csv": TREES[:10].drop(columns="kind").to_csv(index=False),
        "sample_submission.csv": "kind\nelm\n",
    }
    paths = [saved(*each) for each in ({"all.zip": zipped(**files)} if packed else files).items()]
    data = load_file(paths[0] if packed else tmp_path, target="kind")
    assert data.checksum == expected.checksum
    assert "The test table has no 'kind', so its 10 rows were left out." in data.notes
    assert "These tables were not read: 'sample_submission.csv'." in data.notes


def test_splits_as_sheets_or_as_the_uci_repository_names_them(tmp_path, saved, load_file):
    lines = BARE.splitlines(keepends=True)
    saved("trees.data", "".join(lines[:30]))
    saved("trees.test", "|1x3 Cross validator\n" + "".join(lines[30:]))
    saved("trees.names", "Trees")
    uci = load_file(tmp_path, target="3")
    sheets = load_file(saved("t.xlsx", workbook(Test=TREES[30:], Train=TREES[:30])), target="kind")
    for data in (uci, sheets):
        np.testing.assert_array_equal(data.test.inputs, np.float32(TREES.iloc[30:, :2]))
    assert any("lines above the table in trees.test were left out" in note for note in uci.notes)
    (tmp_path / "t.xlsx").unlink()
    saved("trees.test", "".join(f"7,{line}" for line in lines[30:]))
    with pytest.raises(UsageError, match="differ in their number of columns"):
        load_file(tmp_path, target="3")


def test_arff_declares_its_categories(saved, load_file):
    rows = "".join(f"{i % 3},{'?' if i == 4 else i / 7},{i % 8 + 3}\n" for i in range(40))
    header = "@attribute a {0,1,2}\n@attribute b real\n@attribute label {3,4,5,6,7,8,9,10}\n@data\n"
    data = load_file(saved("t.arff", header + rows))
    assert (data.preprocessing.input_shape, data.task, data.outputs) == ((4,), "classification", 8)


def test_a_dataframe_is_read_as_its_file_is(saved, load_file, load_frame, expected):
    assert load_frame(TREES, target="kind").checksum == expected.checksum
    frame = TREES.assign(
        soil=pd.Categorical(["clay", "sand", None, "sand"] * 10),
        felled=[True, False, False, False, True] * 8,
        rings=pd.array([3, None, 70, 5] * 10, "Int64"),
        seen=pd.date_range("2020-01-01", periods=40, freq="7h", tz="Europe/Oslo")[RANDOM.permutation(40)],
    )
    from_file = load_file(saved("t.csv", frame.to_csv(index=False)), target="kind")
    assert from_file.preprocessing.input_shape == (2 + 3 + 2 + 1 + 1,)
    for index in (frame.index[::-1], pd.Index([f"tree {i}" for i in range(40)], name="name")):
        assert load_frame(frame.set_index(index), target="kind").checksum == from_file.checksum


def test_settings_that_hold_a_dataframe_can_be_compared():
    settings = DataSettings("file", TREES)
    assert len({settings, DataSettings("file", TREES), DataSettings("file", "t.csv")}) == 2
    assert settings != DataSettings("file", TREES[:9])
    assert typing.get_type_hints(DataSettings)["path"] == str | pd.DataFrame
    with pytest.raises(UsageError, match=r"must be file when data\.path is a DataFrame"):
        DataSettings(path=TREES)
