"""From a spec to an Activation: a name, a formula or FILE.py:name, with any label, settings and sweeps."""

import ast
import copyreg
import functools
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from activations_jax.errors import UsageError, unknown
from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.catalogue.gated_units import gated_unit
from activations_jax.functions.definition import Function, Pairs
from activations_jax.functions.formulas.dialects import mentions_x, own_name, translated
from activations_jax.functions.formulas.evaluation import from_tree
from activations_jax.functions.formulas.notation import Source, canonical, right_hand_side
from activations_jax.functions.formulas.reading import Reader
from activations_jax.functions.user_files import FILE_REFERENCE, load_from_file, parse_arguments
from activations_jax.functions.user_functions import define, with_arguments

MAX_SWEEP = 100
Spec = str | Activation | Function


def get(spec: Spec) -> Activation:
    """The activation for "gcu", "swish(beta=1.5)", "x*cos(learn(1)*x)", "FILE.py:name(a=2)" or a function.

    Text may start with a label for tables and figures, as in "Wave=x*cos(2*x)".
    """
    if isinstance(spec, Activation):
        return spec
    if callable(spec):
        return define(spec)
    if not isinstance(spec, str):
        raise UsageError(f"An activation is a name, a formula, FILE.py:name or a function, not {spec!r}.")
    label, text = _split_label(spec)
    activation = _from_file(text) if FILE_REFERENCE.fullmatch(text) else _from_text(text)
    return replace(activation, label=label) if label else activation


def expand(spec: Spec) -> tuple[Activation, ...]:
    """An activation for each value of a sweep, as in "swish(beta=[0.5,1,2])". Lists multiply."""
    if not isinstance(spec, str) or "[" not in spec:
        return (get(spec),)
    label, text = _split_label(spec)
    if FILE_REFERENCE.fullmatch(text):
        reference, keywords = parse_arguments(text)
        syntax: ast.expr = ast.Call(ast.Name(reference), [], keywords)
    else:
        syntax = Source(text).tree
    sweeps = list(_lists(syntax))
    count = math.prod(len(sweep.elts) for sweep in sweeps)
    if not 0 < count <= MAX_SWEEP:
        raise UsageError(f"A sweep may give from 1 to {MAX_SWEEP} activations, and {text} gives {count:,}.")
    if not sweeps:
        return (get(spec),)
    names = {node.value: f"{node.arg}=" for node in ast.walk(syntax) if isinstance(node, ast.keyword)}
    found: dict[str, Activation] = {}
    for values in itertools.product(*(sweep.elts for sweep in sweeps)):
        chosen: dict[ast.AST, ast.expr] = dict(zip(sweeps, values, strict=True))
        activation = get(ast.unparse(_with_values(syntax, chosen)))
        if activation.spec in found:
            raise UsageError(f"The sweep {text} gives {activation.spec} twice.")
        shown = ",".join(names.get(sweep, "") + canonical(chosen[sweep]) for sweep in sweeps)
        found[activation.spec] = replace(activation, label=f"{label}({shown})") if label else activation
    return tuple(found.values())


def gated(inner: Spec) -> Activation:
    """The gated unit that splits an axis into halves a and b, and gives a·inner(b)."""
    return gated_unit(get(inner))


def split_specs(text: str) -> tuple[str, ...]:
    """Splits a list of specs at the commas outside brackets: "relu,max(x,0)" holds two."""
    commas = [-1, *_outside_brackets(r",(?!\s*else\b)", text), len(text)]
    return tuple(filter(None, (text[start + 1 : end].strip() for start, end in itertools.pairwise(commas))))


def _outside_brackets(pattern: str, text: str) -> list[int]:
    depths = list(itertools.accumulate((character in "([") - (character in ")]") for character in text))
    return [found.start() for found in re.finditer(pattern, text) if depths[found.start()] <= 0]


def _split_label(spec: str) -> tuple[str, str]:
    text = spec.strip()
    signs = _outside_brackets(r"(?<![<>=!])=(?!=)", text)
    if not signs or right_hand_side(text) != text or " if " in text[: signs[0]]:
        return "", text
    file = FILE_REFERENCE.fullmatch(text)
    if file and (text.startswith(("/", "~", "./", "../")) or Path(file["path"]).is_file()):
        return "", text  # the sign is part of a path, as in lr=0.1/mine.py:wave
    return " ".join(text[: signs[0]].split()), text[signs[0] + 1 :].strip()


def _lists(node: ast.AST) -> Iterator[ast.List]:
    if isinstance(node, ast.List):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _lists(child)


def _with_values(node: Any, chosen: dict[ast.AST, ast.expr]) -> Any:
    """A copy of the syntax with the chosen values in place of their lists."""
    if isinstance(node, list):
        return [_with_values(item, chosen) for item in node]
    if not isinstance(node, ast.AST):
        return node
    return chosen.get(node) or type(node)(**{k: _with_values(v, chosen) for k, v in ast.iter_fields(node)})


def _from_text(text: str) -> Activation:
    # "Leaky ReLU" and "hard-swish" are names, not a product or a subtraction.
    source = Source(
        re.sub("[- ]", "_", text) if re.fullmatch(r"\w+([- ]\w+)+", text) and own_name(text) else text
    )
    return _from_syntax(source, translated(source, source.tree))


def _from_syntax(source: Source, node: ast.expr) -> Activation:
    reader = Reader(source)
    match node:
        case ast.Name(id=name) if name != "x":
            raise unknown("activation", name, CATALOGUE)
        case ast.Call(ast.Name(id=name), [ast.Name(id="x")], keywords) if name in CATALOGUE:
            return reader.configured(CATALOGUE[name], keywords)
        case ast.Call(ast.Name(id="gated"), [inner], keywords):
            return reader.configured(gated_unit(_from_syntax(source, inner)), keywords)
        case ast.Call(formula, [], keywords) if keywords and mentions_x(formula):
            return reader.configured(_from_syntax(source, translated(source, formula)), keywords)
        case ast.Call(ast.Name(id=name), []) if name != "learn":
            raise unknown("activation", name, CATALOGUE)
    tree = reader.term(node)
    if not mentions_x(node):
        raise source.error(node, "A formula must use x. To set a parameter, name it: elu(alpha=2).")
    return from_tree(tree, canonical(node), reader.learned)


def _from_file(text: str) -> Activation:
    reference, keywords = parse_arguments(text)
    found = load_from_file(reference)
    if not callable(found) or isinstance(found, type):
        raise UsageError(f"{reference} must be a function of x, or the result of define, not {found!r}.")
    path, _, name = (part.strip() for part in reference.rpartition(":"))
    arguments = {str(keyword.arg): _argument(keyword.value, text) for keyword in keywords}
    activation = define(functools.partial(found, **arguments), name=name)
    # Results are shared, so they hold no absolute path. A Windows path understands both separators.
    file = PureWindowsPath(path)
    shown = file.name if file.anchor or path.startswith("~") else file.as_posix()
    return replace(activation, reference=with_arguments(f"{shown}:{name}", arguments), label="")


def _argument(node: ast.expr, text: str) -> Any:
    """A Python literal, or else a setting as the catalogue takes them, such as 1/3 or learn(1)."""
    if isinstance(node, ast.List):
        raise UsageError(
            f"{text} is a sweep, which stands for several activations. Only one is expected here: choose a "
            "value, or write (1,2) for a sequence."
        )
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        source = Source(ast.unparse(node))
        value = Reader(source).setting(source.tree)
    # The spec spells 2.0 as 2, and must read back as the same function.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e16 else value


def _restore(name: str, settings: Pairs, reference: str | None, label: str = "") -> Activation:
    return replace(get(name).with_settings(**dict(settings)), reference=reference, label=label)


def _reduce(activation: Activation) -> tuple:
    """Pickles by name, as Python does functions: the catalogue's lambdas cannot be pickled."""
    state = (activation.settings, activation.reference, activation.label)
    if activation.definition.from_user:
        return Activation, (activation.definition, *state)
    return _restore, (activation.name, *state)


copyreg.pickle(Activation, _reduce)
