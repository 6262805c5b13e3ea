import io
import json
import shutil
import struct
import sys
import types
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from activations_jax.data import DataSettings, load, rows
from activations_jax.data.published.download import import_tfds
from activations_jax.errors import UsageError
from tests.studies import run

IMAGES = np.random.default_rng(0).integers(0, 256, (50, 6, 6, 3), np.uint8)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A folder of TFDS data sets. The class of image i is i % 3, and the validation split has no labels."""
    tfds = import_tfds()

    def examples(numbers, labelled=True):
        for i in numbers:
            Image.fromarray(IMAGES[i]).save(png := io.BytesIO(), "PNG")
            yield (
                i,
                {
                    "image": png.getvalue(),
                    "label": i % 3 if labelled else -1,
                    "parity": i % 2,
                    "name": str(i),
                },
            )

    with tfds.core.registered.skip_registration():

        class Noise(tfds.core.GeneratorBasedBuilder):
            VERSION = tfds.core.Version("1.0.0")

            def _info(self):
                features = {
                    "image": tfds.features.Image(shape=(None, None, 3)),
                    "label": tfds.features.ClassLabel(num_classes=3),
                    "parity": tfds.features.ClassLabel(num_classes=2),
                    "name": tfds.features.Text(),
                }
                return self.dataset_info_from_configs(
                    features=tfds.features.FeaturesDict(features), supervised_keys=("image", "label")
                )

            def _split_generators(self, dl_manager):
                return {
                    "train": examples(range(30)),
                    "test": examples(range(30, 45)),
                    "validation": examples(range(45, 50), labelled=False),
                }

            def _generate_examples(self):
                raise NotImplementedError

    folder = tmp_path_factory.mktemp("tfds")
    builder = Noise(data_dir=folder, file_format="array_record")
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    return folder


@pytest.fixture
def copy(prepared, tmp_path):
    return shutil.copytree(prepared / "noise/1.0.0", tmp_path / "copy")


def originals(split):
    return [int((image == IMAGES).all((1, 2, 3)).nonzero()[0].item()) for image in split.inputs]


def test_a_prepared_set_is_read_without_tensorflow(prepared):
    data = load(DataSettings("tfds:noise", str(prepared)))
    assert "tensorflow" not in sys.modules
    assert sorted(originals(data.test)) == list(range(30, 45))
    assert sorted(originals(data.train) + originals(data.validation)) == list(range(30))
    assert data.train.targets.tolist() == [i % 3 for i in originals(data.train)]
    assert "These splits are not used: 'validation'." in data.notes


def test_another_label_and_size_from_the_default_folder(prepared, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(prepared))
    data = load(DataSettings("tfds:noise:1.0.0", target="parity", image_size=3))
    assert (data.outputs, data.preprocessing.input_shape) == (2, (3, 3, 3))


def test_tfrecord_gives_the_same_data(prepared, copy):
    from array_record.python.array_record_data_source import ArrayRecordDataSource

    for shard in list(copy.glob("*.array_record-*")):
        records = ArrayRecordDataSource([str(shard)])
        framed = b"".join(
            struct.pack("<QI", len(r), 0) + r + bytes(4) for r in records.__getitems__(range(len(records)))
        )
        shard.with_name(shard.name.replace("array_record", "tfrecord")).write_bytes(framed)
    info = json.loads((copy / "dataset_info.json").read_text(encoding="utf-8"))
    (copy / "dataset_info.json").write_text(json.dumps(info | {"fileFormat": "tfrecord"}), encoding="utf-8")
    expected = load(DataSettings("tfds:noise", str(prepared))).checksum
    assert load(DataSettings("tfds:noise", str(copy))).checksum == expected


def test_a_truncated_shard_is_refused(copy):
    [shard] = copy.glob("*-test.array_record-*")
    shard.write_bytes(shard.read_bytes()[:300])
    with pytest.raises(UsageError, match=r"The test split in .* is truncated"):
        load(DataSettings("tfds:noise", str(copy)))


def test_preparing_asks_for_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    unprepared = types.SimpleNamespace(is_prepared=lambda: False)
    monkeypatch.setattr(import_tfds(), "builder", lambda *args, **kwargs: unprepared)
    with pytest.raises(UsageError, match=r"Install activations_jax\[tensorflow\]"):
        load(DataSettings("tfds:noise", str(tmp_path)))


def test_preparing_hides_the_gpu_first_and_needs_no_array_record(tmp_path, monkeypatch):
    tfds, called = import_tfds(), mock.Mock()
    called.builder.is_prepared.return_value = False
    called.builder.download_and_prepare.side_effect = OSError("no network")
    monkeypatch.setitem(sys.modules, "tensorflow", called.tensorflow)
    monkeypatch.setattr(tfds, "builder", lambda *args, **kwargs: called.builder)
    with pytest.raises(UsageError, match=r"Preparing tfds:noise in .* failed: no network"):
        load(DataSettings("tfds:noise", str(tmp_path)))
    assert called.mock_calls[-2:] == [
        mock.call.tensorflow.config.set_visible_devices([], "GPU"),
        mock.call.builder.download_and_prepare(download_config=mock.ANY, file_format="tfrecord"),
    ]


def test_an_unknown_name_is_refused(prepared):
    with pytest.raises(UsageError, match="has no data set 'nosie'"):
        load(DataSettings("tfds:nosie", str(prepared)))


def test_a_namespace_never_reaches_tfds(monkeypatch):
    monkeypatch.setattr(import_tfds(), "builder", lambda *args, **kwargs: pytest.fail("looked up"))
    with pytest.raises(UsageError, match="without a namespace"):
        load(DataSettings("tfds:someone:3d_shapes"))


def test_a_large_set_is_decoded_into_a_file_and_gives_the_same_data(prepared, monkeypatch):
    small = load(DataSettings("tfds:noise", str(prepared)))
    monkeypatch.setattr(rows, "LARGE_BYTES", 0)
    large = load(DataSettings("tfds:noise", str(prepared)))
    assert isinstance(large.train.inputs, rows.Rows) and large.checksum == small.checksum


def test_a_prepared_set_trains_without_tensorflow(prepared, tmp_path):
    study = run(tmp_path, data__name="tfds:noise", data__path=prepared, train__batch_size=8, train__epochs=15)
    assert "tensorflow" not in sys.modules
    assert (study.history.query("epoch == 15").train_loss < 0.3).all()  # noise can only be learned by heart
