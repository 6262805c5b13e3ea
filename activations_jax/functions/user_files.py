"""Objects named as FILE.py:name, and the arguments that may follow."""

import ast
import contextlib
import re
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from activations_jax.errors import UsageError, unknown

FILE_REFERENCE = re.compile(
    r"(?P<path>.+?\.py)(?::(?P<name>[^:(]*)(?P<arguments>\(.*)?)?", re.IGNORECASE | re.DOTALL
)
# Each file's module, and the content of the files that it was made from.
_LOADED: dict[Path, tuple[types.ModuleType, dict[Path, bytes]]] = {}


def split_arguments(reference: str) -> tuple[str, dict[str, Any]]:
    """Splits "nets.py:Net(size=32)" into "nets.py:Net" and {"size": 32}. Values are Python literals."""
    name, keywords = parse_arguments(reference)
    arguments = {}
    for keyword in keywords:
        try:
            arguments[str(keyword.arg)] = ast.literal_eval(keyword.value)
        except (ValueError, TypeError):
            raise UsageError(
                f"{ast.unparse(keyword)} in {name} must be a Python literal, such as 32, (8,8) or 'text'. "
                "A shell removes quotes unless the whole argument is in quotes of the other kind."
            ) from None
    return name, arguments


def parse_arguments(reference: str) -> tuple[str, list[ast.keyword]]:
    """The reference without its arguments, and their syntax. Nothing is run."""
    reference = reference.strip()
    file = FILE_REFERENCE.fullmatch(reference)
    if not file or not file["arguments"]:
        return reference, []
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        match ast.parse(f"f{file['arguments']}", mode="eval").body:
            case ast.Call(ast.Name(), [], keywords) if len({k.arg for k in keywords} - {None}) == len(
                keywords
            ):
                return reference[: file.start("arguments")].rstrip(), keywords
    raise UsageError(
        f"Cannot read the arguments of {reference}. Name each one once, as in FILE.py:name(a=2,b=3)."
    )


def load_from_file(reference: str) -> object:
    """The object that `FILE.py:name` names. The file is run again if it or a neighbour has changed."""
    match = FILE_REFERENCE.fullmatch(reference.strip())
    if not match or not match["name"] or match["arguments"]:
        raise UsageError(f"{reference!r} must name a Python file and something in it, as FILE.py:name.")
    path, name = Path(match["path"]).expanduser(), match["name"].strip()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path.absolute()}: {error.strerror}.") from None
    members = vars(_current(path.resolve(), source))
    if name not in members:
        offered = [key for key, value in members.items() if callable(value) and not key.startswith("_")]
        if not offered:
            raise UsageError(f"{path.name} defines no function or class, so it has no {name!r}.")
        raise unknown(f"name in {path.name}:", name, offered)
    return members[name]


def _current(path: Path, source: bytes) -> types.ModuleType:
    if path in _LOADED:
        module, sources = _LOADED[path]
        if all(file.exists() and file.read_bytes() == content for file, content in sources.items()):
            return module
    before = set(sys.modules)
    try:
        module = _run(path, source)
    finally:
        neighbours = _unimport_neighbours(path.parent, set(sys.modules) - before)
    _LOADED[path] = (
        module,
        {path: source} | {file: file.read_bytes() for file in neighbours if file.is_file()},
    )
    return module


def _unimport_neighbours(folder: Path, imported: set[str]) -> list[Path]:
    """Another folder may have a module of the same name, so none from this one stays imported."""
    files = {name: Path(getattr(sys.modules[name], "__file__", None) or "") for name in imported}
    roots = {name for name in files if files[name] in (folder / f"{name}.py", folder / name / "__init__.py")}
    neighbours = [name for name in files if name.partition(".")[0] in roots]
    for name in neighbours:
        del sys.modules[name]
    return [files[name] for name in neighbours]


def _run(path: Path, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"_user_file_{abs(hash(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses, and so Flax modules, look their module up
    sys.path.insert(0, str(path.parent))  # it may import its neighbours, as a script can
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f" at line {lines[-1]}" if lines else ""
        raise UsageError(f"{path.name} failed{place} with {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module
