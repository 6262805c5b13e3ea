"""From a spec (a name, a name with settings, a formula or FILE.py:name) to an Activation."""

import ast
import copyreg
import re
from dataclasses import replace
from pathlib import PureWindowsPath

from activations_jax.errors import UsageError, unknown
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.catalogue.gated_units import gated_unit
from activations_jax.functions.definition import Function, Pairs
from activations_jax.functions.formulas.notation import Source
from activations_jax.functions.formulas.operations import FUNCTIONS
from activations_jax.functions.formulas.reading import Reader
from activations_jax.functions.user_files import FILE_REFERENCE, load_from_file
from activations_jax.functions.user_functions import define


def get(spec: str | Activation | Function) -> Activation:
    """The activation for "gcu", "swish(beta=1.5)", "x*cos(learn(1)*x)", "FILE.py:name" or a function."""
    if isinstance(spec, Activation):
        return spec
    if callable(spec):
        return define(spec)
    if not isinstance(spec, str):
        raise UsageError(f"An activation is a name, a formula, FILE.py:name or a function, not {spec!r}.")
    if reference := FILE_REFERENCE.fullmatch(spec.strip()):
        return _from_file(spec, reference["path"], reference["name"])
    if re.search(r"\w[- ]\w", spec) and re.sub("[- ]", "_", spec.strip().lower()) in CATALOGUE:
        raise unknown("activation", spec, CATALOGUE)  # "leaky-relu" is a misspelling, not a subtraction
    source = Source(spec)
    return _from_node(source, source.tree)


def gated(inner: str | Activation | Function) -> Activation:
    """The gated unit that splits an axis into halves a and b, and gives a·inner(b)."""
    return gated_unit(get(inner))


def _from_node(source: Source, node: ast.expr) -> Activation:
    reader = Reader(source)
    match node:
        case ast.Name(id=name) if name in CATALOGUE:
            return CATALOGUE[name]
        case ast.Name(id=name) if name != "x" and name not in FUNCTIONS:
            raise unknown("activation", name, CATALOGUE)
        case ast.Call(ast.Name(id=name), [] | [ast.Name(id="x")], keywords) if name in CATALOGUE:
            return reader.configured(CATALOGUE[name], keywords)
        case ast.Call(ast.Name(id="gated"), [inner], keywords):
            return reader.configured(gated_unit(_from_node(source, inner)), keywords)
    return reader.formula(node)


def _from_file(spec: str, path: str, name: str) -> Activation:
    found = load_from_file(spec)
    if not callable(found) or isinstance(found, type):
        raise UsageError(f"{spec} must be a function of x, or the result of define, not {found!r}.")
    # Results are shared, so they hold no absolute path. A Windows path understands both separators.
    file = PureWindowsPath(path)
    shown = file.name if file.anchor or path.startswith("~") else file.as_posix()
    activation = found if isinstance(found, Activation) else define(found, name=name.strip())
    return replace(activation, reference=f"{shown}:{name.strip()}")


def _restore(name: str, settings: Pairs, reference: str | None) -> Activation:
    return Activation(get(name).definition, settings, reference)


def _reduce(activation: Activation) -> tuple:
    """Pickles by name, as Python does functions: the catalogue's lambdas cannot be pickled."""
    state = (activation.settings, activation.reference)
    if activation.definition.from_user:
        return Activation, (activation.definition, *state)
    return _restore, (activation.name, *state)


copyreg.pickle(Activation, _reduce)
