"""Finding a data set's files under a path, in folders or archives, gzipped or not."""

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from activations_jax.errors import UsageError

SCRATCH = ".unfinished-download-"
# The folders of a download that is under way or was killed: ours, and those that TFDS makes.
_UNFINISHED = re.compile(rf"{re.escape(SCRATCH)}.*|.*\.tmp\.[0-9a-f]{{32}}")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
_DAMAGED = (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


class File(NamedTuple):
    path: Path  # may lead into an archive
    content: bytes


def candidates(name: str, wanted: tuple[str, ...], path: Path) -> Iterator[dict[str, File]]:
    """The wanted files of each folder under `path`, nearest first, and then those of each likely archive."""
    if _plain(path.name) in wanted:  # one of the files stands for its folder
        path = path.parent
    archives = [path] if path.is_file() else []
    ending = name[-5:]  # in the archive's name, however that spells Fashion-MNIST or CIFAR-10
    for entries in _levels(path):
        folders: dict[Path, dict[str, Path]] = {}
        for entry in entries:
            if _plain(entry.name) in wanted and entry.is_file():
                folders.setdefault(entry.parent, {}).setdefault(_plain(entry.name), entry)
            elif entry.name.lower().endswith(_ARCHIVES) and ending in entry.name.lower().replace("-", ""):
                archives.append(entry)
        for paths in folders.values():
            yield {key: File(file, file.read_bytes()) for key, file in paths.items()}
    for archive in archives:
        members: dict[Path, dict[str, File]] = {}
        try:
            for file in _members(archive, wanted):
                members.setdefault(file.path.parent, {})[_plain(file.path.name)] = file
        except _DAMAGED as error:
            raise damaged(archive, "it cannot be unpacked as a zip or tar archive") from error
        yield from members.values()


def _levels(path: Path) -> Iterator[list[Path]]:
    """What is in `path`, then what is one folder down, then two."""
    entries = [path]
    for _ in range(3):
        below = (entry for folder in entries for entry in folder.glob("*"))
        entries = sorted(entry for entry in below if not _UNFINISHED.fullmatch(entry.name))
        yield entries


def _members(archive: Path, wanted: tuple[str, ...]) -> Iterator[File]:
    """Read in memory: nothing is unpacked to disk."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if _plain(Path(entry.filename).name) in wanted and not entry.is_dir():
                    yield File(archive / entry.filename, zipped.read(entry))
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if _plain(Path(member.name).name) in wanted and (stream := tar.extractfile(member)):
                    yield File(archive / member.name, stream.read())


def _plain(file_name: str) -> str:
    """Some unpackers write train-images.idx3-ubyte, and browsers unzip a file but keep its name."""
    return file_name.lower().removesuffix(".gz").replace(".idx", "-idx")


def unzipped(file: File) -> bytes:
    try:
        return gzip.decompress(file.content) if file.content.startswith(b"\x1f\x8b") else file.content
    except _DAMAGED as error:
        raise damaged(file.path, str(error)) from error


def damaged(path: Path, cause: str) -> UsageError:
    return UsageError(f"{path} is truncated or damaged: {cause}. Replace it with a fresh copy.")
