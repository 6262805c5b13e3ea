"""Every download here comes from a server of the test's own, on loopback."""

import functools
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import types

import numpy as np
import pytest
import requests

from activations_jax.data import DataSettings, load
from activations_jax.data.corpus import read_corpus
from activations_jax.data.published import download
from activations_jax.errors import UsageError

LABELS = "t10k-labels-idx1-ubyte.gz"


@pytest.fixture
def publisher(tmp_path, small_mnist, monkeypatch):
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url_info = download.import_tfds().download.checksums.UrlInfo
    files = {}
    for name, content in small_mnist[2].items():
        (folder / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        files[url] = url_info(len(content), hashlib.sha256(content).hexdigest(), name)
    monkeypatch.setattr(download, "published_files", lambda name: files)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def stop():
        server.shutdown()
        server.server_close()

    cache = tmp_path / "tensorflow_datasets/activations_jax/mnist"
    yield types.SimpleNamespace(folder=folder, urls=list(files), stop=stop, cache=cache)
    stop()


def test_a_download_is_read_and_kept(publisher, small_mnist):
    data = load(DataSettings("mnist"))
    np.testing.assert_array_equal(data.test.inputs[..., 0], small_mnist[0][100:])
    assert {path.name for path in publisher.cache.iterdir()} == set(small_mnist[2])
    publisher.stop()
    assert load(DataSettings("mnist")).checksum == data.checksum


def test_a_corrupt_download_is_refused_and_not_kept(publisher, small_mnist):
    content = small_mnist[2][LABELS]
    # Only the gzip header's time differs, which nothing but the checksum can notice.
    (publisher.folder / LABELS).write_bytes(content[:4] + b"\x01\x00\x00\x00" + content[8:])
    with pytest.raises(UsageError, match="wrong checksum"):
        load(DataSettings("mnist"))
    assert {path.name for path in publisher.cache.iterdir()} == set(small_mnist[2]) - {LABELS}
    (publisher.folder / LABELS).write_bytes(content)
    assert len(load(DataSettings("mnist")).test.targets) == 20


def test_a_file_that_the_server_lacks_is_named(publisher):
    (publisher.folder / LABELS).unlink()
    with pytest.raises(UsageError, match=rf"(?s)404.*data set:\s+\S+{LABELS}$"):
        load(DataSettings("mnist"))


def test_offline_the_message_says_which_files_to_put_where_and_that_works(publisher):
    publisher.stop()
    with pytest.raises(UsageError) as error:
        load(DataSettings("mnist"))
    assert all(
        text in str(error.value) for text in [f"Put these files in {publisher.cache}", *publisher.urls]
    )
    for file in publisher.folder.iterdir():
        file.replace(publisher.cache / file.name)
    assert len(load(DataSettings("mnist")).test.targets) == 20


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "cifar10", "cifar100"])
def test_tfds_has_checksums_for_the_files_that_are_read(name, small_mnist):
    expected = {f"cifar-{name[5:]}-binary.tar.gz"} if "cifar" in name else set(small_mnist[2])
    files = download.published_files(name).values()
    assert {info.filename for info in files if len(info.checksum) == 64} == expected


@pytest.fixture
def cifar(publisher, monkeypatch):
    """The publisher serves a small CIFAR-100, which is one archive. This is the folder that it goes to."""
    served = publisher.folder / "cifar-100-binary.tar.gz"
    with tarfile.open(served, "w:gz") as archive:
        for name, count in [("train.bin", 50), ("test.bin", 10)]:
            records = np.random.default_rng(count).integers(0, 256, (count, 3074), np.uint8)
            records[:, 1] = np.arange(count) % 2
            member = tarfile.TarInfo(name)
            member.size = records.size
            archive.addfile(member, io.BytesIO(records.tobytes()))
    content, url = served.read_bytes(), f"{publisher.urls[0].rpartition('/')[0]}/{served.name}"
    url_info = download.import_tfds().download.checksums.UrlInfo
    files = {url: url_info(len(content), hashlib.sha256(content).hexdigest(), served.name)}
    monkeypatch.setattr(download, "published_files", lambda name: files)
    return publisher.cache.with_name("cifar100")


def midway(monkeypatch, action):
    """Once, when a download has written a part of its file."""
    real = requests.Response.iter_content

    def iter_content(response, *args, **kwargs):
        for count, block in enumerate(real(response, *args, **kwargs)):
            if count == 1:
                monkeypatch.setattr(requests.Response, "iter_content", real)
                action()
            yield block

    monkeypatch.setattr(requests.Response, "iter_content", iter_content)


@pytest.mark.parametrize("scratch_name", [None, ".k3x_9qzt"], ids=["this release", "an earlier one"])
def test_what_a_killed_download_left_is_not_taken_for_the_data(cifar, tmp_path, monkeypatch, scratch_name):
    midway(monkeypatch, lambda: shutil.copytree(cifar, tmp_path / "killed"))
    whole = load(DataSettings("cifar100"))
    shutil.rmtree(cifar)
    [scratch] = (tmp_path / "killed").rename(cifar).iterdir()
    assert list(scratch.rename(cifar / (scratch_name or scratch.name)).rglob("*.tar.gz"))
    assert load(DataSettings("cifar100")).checksum == whole.checksum


def test_two_downloads_at_once_both_get_the_data(cifar, monkeypatch):
    second = []
    midway(monkeypatch, lambda: second.append(load(DataSettings("cifar100"))))
    assert load(DataSettings("cifar100")).checksum == second[0].checksum
    assert [path.name for path in cifar.iterdir()] == ["cifar-100-binary.tar.gz"]


def test_shakespeare_is_downloaded_and_kept(request, monkeypatch):
    (record,) = download.published_files("tiny_shakespeare").values()
    publisher, content = request.getfixturevalue("publisher"), b"To be, or not"
    (publisher.folder / "verse").write_bytes(content)
    served = type(record)(len(content), hashlib.sha256(content).hexdigest(), record.filename)
    files = {"tiny_shakespeare": {publisher.urls[0].rpartition("/")[0] + "/verse": served}}
    monkeypatch.setattr(download, "published_files", files.get)
    assert len(read_corpus(DataSettings("shakespeare")).tokens) == len(content)
    publisher.stop()
    assert read_corpus(DataSettings("shakespeare")).characters == " ,Tbenort"
