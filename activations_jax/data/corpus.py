"""A text as one row of token ids: from its characters, or from a file of ids."""

import codecs
import hashlib
import lzma
import unicodedata
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.file_bytes import content_of
from activations_jax.data.names import files_under, listed
from activations_jax.data.published.download import download, download_folder
from activations_jax.data.rows import pieces
from activations_jax.errors import UsageError

LARGEST_VOCABULARY = 2**20
_MEMORY_PER_BYTE = 16
_NOT_TEXT = "holds no plain text, only PDF or data with NUL bytes. Save it as UTF-8"
_WIDE_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
_IDS = (".npy", ".bin")
_SHAKESPEARE = "6b072ee31c9e762c9f19cc346ef5a89a160d79ad842759e50cd1fc658539ef10"


@dataclass(frozen=True)
class Corpus:
    name: str
    tokens: np.ndarray
    vocabulary: int
    checksum: str
    characters: str = ""  # by id, unless the ids are the user's own
    notes: tuple[str, ...] = ()

    def counts(self, end: int) -> np.ndarray:
        """How often each token occurs before `end`."""
        counted = (
            np.bincount(each.astype(int), minlength=self.vocabulary) for each in pieces(self.tokens[:end])
        )
        return sum(counted, np.zeros(1))


def read_corpus(settings: DataSettings) -> Corpus:
    if not settings.path_text and settings.name == "text":
        raise UsageError("data.name=text needs data.path: a text file, a folder of them, or token ids.")
    path = settings.existing_path() if settings.name == "text" else _find_shakespeare(settings)
    try:
        corpus = _of_ids(path) if path.suffix.lower() in _IDS else _of_characters(path)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise UsageError(f"{path} cannot be read: {error}.") from error
    if settings.name == "text":
        return corpus
    if corpus.checksum == _SHAKESPEARE:
        return replace(
            corpus, name="shakespeare", notes=("The text is Tiny Shakespeare, from Karpathy's char-rnn.",)
        )
    return replace(corpus, notes=(f"{corpus.name} is not the published Tiny Shakespeare.", *corpus.notes))


def tidied(text: str) -> str:
    """The same whichever system wrote its line ends and accents."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _find_shakespeare(settings: DataSettings) -> Path:
    if not settings.path_text:
        path = download_folder("shakespeare") / "input.txt"
        if not path.exists():
            download("tiny_shakespeare", path.parent)
        return path
    if not (path := settings.existing_path()).is_dir():
        return path
    # One folder may hold this beside the published images, as a suite's data.path does.
    for place in (path / "input.txt", path / "shakespeare" / "input.txt"):
        if place.exists():
            return place
    raise UsageError(
        f"{path} has neither input.txt nor shakespeare/input.txt. "
        "Put Tiny Shakespeare there, or leave data.path empty to download it."
    )


def _of_characters(path: Path) -> Corpus:
    from bs4 import UnicodeDammit

    texts: dict[str, None] = {}
    remarks: dict[str, list[str]] = {}
    for file in filter(Path.is_file, files_under(path)):
        if file.suffix.lower() in _IDS:
            raise UsageError(f"{path} holds token ids, in {file.name}. Set data.path to one such file.")
        content = content_of(file, _MEMORY_PER_BYTE, "Give the text as token ids, in a .npy or .bin file.")
        if content.startswith(b"%PDF") or (b"\0" in content and not content.startswith(_WIDE_MARKS)):
            remarks.setdefault("Left out, as they are not text", []).append(file.name)
            continue
        # A byte-order mark decides, then UTF-8 if it fits, so valid UTF-8 is never misread.
        decoded = UnicodeDammit(content, user_encodings=["utf-8"])
        text = tidied(decoded.unicode_markup or "") if content else ""
        if text in texts:
            remarks.setdefault("Left out, as copies of other files", []).append(file.name)
        elif text.strip():
            texts[text] = None
            if decoded.contains_replacement_characters:
                remarks.setdefault("Some bytes were no characters, and were read as \ufffd", []).append(
                    file.name
                )
            if not (encoding := str(decoded.original_encoding)).startswith(("utf", "ascii")):
                remark = f"Guessed to be {encoding}; if letters look wrong, save as UTF-8"
                remarks.setdefault(remark, []).append(file.name)
    notes = tuple(f"{remark}: {listed(names)}." for remark, names in remarks.items())
    if not texts:
        cause = _NOT_TEXT if notes else "is empty"
        raise UsageError(f"{path} {cause}.")
    points = np.frombuffer("\n".join(texts).encode("utf-32-le"), "<u4")
    present = np.zeros(points.max() + 1, bool)
    present[points] = True
    ids = (present.cumsum() - 1).clip(0).astype(np.min_scalar_type(present.sum()))
    tokens, characters = ids[points], "".join(map(chr, np.flatnonzero(present)))
    return Corpus(
        path.resolve().name, tokens, len(characters), _checksum(tokens, characters), characters, notes
    )


def _of_ids(path: Path) -> Corpus:
    tokens: np.ndarray
    if not path.stat().st_size:
        raise UsageError(f"{path} is empty.")
    try:
        is_npy = path.suffix.lower() == ".npy"
        tokens = np.lib.format.open_memmap(path, "r") if is_npy else np.memmap(path, "<u2", "r")
    except ValueError as error:
        raise UsageError(f"{path} is neither a .npy of integers nor a .bin of uint16: {error}") from error
    if tokens.size not in (max(tokens.shape, default=1), 0) or tokens.dtype.kind not in "iu":
        raise UsageError(
            f"{path} must be one flat row of whole numbers, and is {tokens.dtype} {tokens.shape}."
        )
    if not is_npy and _is_of_another_width(tokens[: 2**16]):
        raise UsageError(
            f"A .bin is read as uint16, and {path} looks like wider integers or text. Give a .npy."
        )
    tokens, largest = tokens.reshape(-1), 0
    for piece in pieces(tokens):
        largest = max(largest, int(piece.max()))
        if piece.min() < 0 or largest >= LARGEST_VOCABULARY:
            token = piece[(piece < 0) | (piece >= LARGEST_VOCABULARY)][0]
            raise UsageError(
                f"{path} has the token {token}, which is outside any vocabulary: ids run from 0 to "
                f"{LARGEST_VOCABULARY - 1:,}."
            )
    native = tokens if tokens.dtype.isnative else tokens.astype(np.int32)
    return Corpus(path.name, native, largest + 1, _checksum(tokens))


def _is_of_another_width(halves: np.ndarray) -> bool:
    """The upper halves of wider ids are mostly zero, and text has no byte below a tab."""
    if len(halves) < 100:
        return False
    lower, upper = (np.mean(halves[first::2] == 0) for first in (0, 1))
    return bool(upper - lower > 0.4 or halves.view(np.uint8).min() >= ord("\t"))


def _checksum(tokens: np.ndarray, characters: str = "") -> str:
    digest = hashlib.sha256(characters.encode())
    for piece in pieces(tokens):
        digest.update(piece.astype("<u4").data)
    return digest.hexdigest()
