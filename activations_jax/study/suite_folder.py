"""A suite's folder: a work folder for each setting, and suite.json, which lists them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from activations_jax.errors import UsageError
from activations_jax.study.config import Settings
from activations_jax.study.folder_reader import holds_study
from activations_jax.study.identity import NOT_THE_SETTING, folder_name
from activations_jax.study.results import Results, load_results
from activations_jax.study.storage import read_record, write_atomically
from activations_jax.study.variation import Values, as_asked
from activations_jax.study.workfolder import WRITTEN_HERE, require_none_of

FILE = "suite.json"
FORMAT_VERSION = 1
REPORT_TABLES = ("summary", "scores", "counts", "rivals")
# The report's own folder, and the names that Windows keeps for devices.
_RESERVED = re.compile(r"figures|con|prn|aux|nul|(com|lpt)\d")


@dataclass(frozen=True, eq=False)
class Member:
    """One setting of a suite."""

    name: str
    values: Values
    results: Results | None  # None until it is begun


@dataclass(frozen=True)
class SuiteRecord:
    """What suite.json holds: the suite last asked of the folder."""

    activations: list[str]  # labels, with the baseline first
    settings: dict[str, Values]
    format_version: int = FORMAT_VERSION

    def write(self, workdir: Path) -> None:
        write_atomically(workdir / FILE, json.dumps(vars(self), indent=1).encode())

    def default_folder(self, name: str) -> Path:
        """The same for other activations, seeds or tuning, so that they share their runs."""
        defaults = as_asked(Settings())
        # No checksum stands in for the data here, since the folder is needed before any is read.
        ignored = {key for key in NOT_THE_SETTING if not key.startswith("data.")}
        identity = {
            setting: {key: v for key, v in values.items() if key not in ignored and v != defaults[key]}
            for setting, values in self.settings.items()
        }
        return Path("runs") / folder_name(name, identity)


def holds_suite(workdir: Path) -> bool:
    return (workdir / FILE).is_file()


def read_suite(workdir: Path) -> tuple[list[Member], list[str]]:
    """Its settings as far as they have come, and its activations' labels."""
    fix = "Run the suite again, which writes it anew and keeps the runs."
    record, members = read_record(workdir / FILE, SuiteRecord, FORMAT_VERSION, fix), []
    for name, values in record.settings.items():
        path = setting_folder(workdir, name)
        members.append(Member(name, values, load_results(path) if holds_study(path) else None))
    return members, record.activations


def setting_folder(workdir: Path, name: str) -> Path:
    """Any name but a plain word gets a hash, so that two stay apart however a file system treats them."""
    is_plain = re.fullmatch("[a-z0-9_]{1,60}", name) and not _RESERVED.fullmatch(name)
    return workdir / (name if is_plain else folder_name(name, name))


def require_free(workdir: Path) -> None:
    if holds_suite(workdir):
        return
    if holds_study(workdir):
        raise UsageError(f"{workdir} holds one study, and this is a suite. Give another --workdir.")
    require_none_of((*WRITTEN_HERE, *(f"{stem}.*" for stem in REPORT_TABLES)), workdir, "suite")
