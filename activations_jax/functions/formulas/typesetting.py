"""From a tree to LaTeX's mathematics. It needs no package."""

import re
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from activations_jax.functions.activation import Activation
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.operations import OPERATIONS, Operation
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import Node, X, fold, leaf, transform, without_neutrals
from activations_jax.functions.formulas.unfolding import tree_of

_SYMBOLS = {name: f"\\{name}" for name in ("alpha", "beta", "omega", "pi")} | {
    "lambd": r"\lambda",
    "inf": r"\infty",
}


class _Rank(IntEnum):
    """How firmly a term holds together. It gets brackets in a place that asks for more."""

    CASES, LOGIC, COMPARISON, SUM, NEGATIVE, PRODUCT, POWER, ATOM = range(8)


class _Term(NamedTuple):
    text: str
    rank: _Rank = _Rank.ATOM
    cases: tuple[str, ...] = ()  # the rows, if it is a choice

    def at(self, rank: _Rank) -> str:
        """The text for a place that takes a number."""
        if self.rank in (_Rank.LOGIC, _Rank.COMPARISON):
            return rf"\mathbf{{1}}\left[{self.text}\right]"
        return self.text if self.rank >= rank else _bracketed(self.text)

    def as_test(self) -> "_Term":
        if self.rank in (_Rank.LOGIC, _Rank.COMPARISON):
            return self
        return _Term(rf"{self.at(_Rank.SUM)} \neq 0", _Rank.COMPARISON)


def to_latex(activation: Activation) -> str:
    """What it computes from x, for mathematics mode. A gated unit is in its halves, x₁ and x₂."""
    tree = tree_of(activation)
    if isinstance(activation.definition, Gated):
        return rf"x_{{1}} \odot {_printed(transform(tree, values={'x': leaf('x2')})).at(_Rank.PRODUCT)}"
    operation = tree.operation
    if (
        operation
        and operation.entry is activation.definition
        and operation.formula
        and tree.arguments[0] is X
    ):
        inputs = dict(zip(operation.inputs, tree.arguments, strict=True))
        tree = transform(template(operation.formula), without_neutrals, inputs)
    return _printed(tree).at(_Rank.CASES)


def symbol(name: str) -> str:
    """A variable, a constant or a number, as a tree's leaf names it."""
    if name.startswith("-"):
        return f"-{symbol(name[1:])}"
    if scientific := re.fullmatch(r"([\d.]+)e([-+]\d+)", name):
        return rf"{scientific[1]} \times 10^{{{int(scientific[2])}}}".removeprefix(r"1 \times ")
    if re.fullmatch(r"\d+\.\d{12,}", name) and float(ratio := Fraction(name).limit_denominator(100)) == float(
        name
    ):
        return rf"\frac{{{ratio.numerator}}}{{{ratio.denominator}}}"
    if indexed := re.fullmatch(r"([a-z])(\d+)", name):
        return f"{indexed[1]}_{{{indexed[2]}}}"
    return _SYMBOLS.get(name) or (_upright(name) if name.isidentifier() and len(name) > 1 else name)


def _printed(tree: Node) -> _Term:
    return fold(tree, _leaf, _term)


def _leaf(node: Node) -> _Term:
    text = symbol(node.name)
    is_compound = "^" in text or r"\frac" in text
    return _Term(text, _Rank.NEGATIVE if text[0] == "-" else _Rank.PRODUCT if is_compound else _Rank.ATOM)


def _term(node: Node, *terms: _Term) -> _Term:
    operation = node.operation
    assert operation
    first, last = terms[0], terms[-1]
    match operation.name:
        case "add" | "subtract":
            sign = "+" if operation.name == "add" else "-"
            return _Term(f"{first.at(_Rank.SUM)} {sign} {last.at(_Rank.PRODUCT)}", _Rank.SUM)
        case "negative":
            return _Term(f"-{first.at(_Rank.PRODUCT)}", _Rank.NEGATIVE)
        case "multiply":
            right = last.at(_Rank.PRODUCT)
            # Side by side, 2 and 3 would be 23, and 2 and ½ two and a half.
            sign = r" \cdot " if re.match(r"\d|\\frac|\\mathbf", right) else r"\,"
            rank = _Rank.NEGATIVE if first.rank is _Rank.NEGATIVE else _Rank.PRODUCT
            return _Term(first.at(_Rank.NEGATIVE) + sign + right, rank)
        case "pow" | "square":
            exponent = last.at(_Rank.SUM) if operation.name == "pow" else "2"
            return _Term(f"{{{first.at(_Rank.ATOM)}}}^{{{exponent}}}", _Rank.POWER)
        case "where":
            return _cases(*terms)
        case "logical_and" | "logical_or" | "logical_not":
            return _logic(operation, *terms)
    if operation.latex:
        text = re.sub(r"#(\d)", lambda place: terms[int(place[1]) - 1].at(_Rank.SUM), operation.latex)
        is_tall = text.startswith((r"\frac", r"\sqrt", "e^"))
        return _Term(text, _Rank.COMPARISON if operation.is_test else _Rank.POWER if is_tall else _Rank.ATOM)
    return _call(node, *terms)


def _cases(test: _Term, chosen: _Term, other: _Term) -> _Term:
    rows = (
        rf"{chosen.at(_Rank.SUM)} & \mbox{{if }} {test.as_test().text}",
        *(other.cases or [rf"{other.at(_Rank.SUM)} & \mbox{{otherwise}}"]),
    )
    body = r" \\ ".join(rows)
    return _Term(rf"\left\{{\begin{{array}}{{ll}} {body} \end{{array}}\right.", _Rank.CASES, rows)


def _logic(operation: Operation, *terms: _Term) -> _Term:
    tests = [term.as_test() for term in terms]
    if len(tests) == 1:
        return _Term(rf"\mbox{{not }} {_bracketed(tests[0].text)}", _Rank.LOGIC)
    texts = (_bracketed(test.text) if test.rank is _Rank.LOGIC else test.text for test in tests)
    return _Term(rf" \mbox{{ {operation.name.removeprefix('logical_')} }} ".join(texts), _Rank.LOGIC)


def _call(node: Node, *terms: _Term) -> _Term:
    operation = node.operation
    assert operation
    texts = [term.at(_Rank.SUM) for term in terms]
    if entry := operation.entry:
        defaults = dict(entry.defaults + entry.options)
        settings = [
            text if text == symbol(name) else f"{symbol(name)} = {text}"
            for name, argument, text in zip(defaults, node.arguments[1:], texts[1:], strict=True)
            if name != "key" and (argument.number is None or argument.number != defaults[name])
        ]
        texts = [f"{texts[0]}; {', '.join(settings)}" if settings else texts[0]]
    name = r"\sigma" if operation is OPERATIONS["sigmoid"] else _upright(operation.name)
    return _Term(name + _bracketed(", ".join(texts)))


def _upright(name: str) -> str:
    return r"\mathrm{" + name.replace("_", r"\_") + "}"


def _bracketed(text: str) -> str:
    if re.search(r"\\(frac|sqrt|begin)", text):
        return rf"\mathopen{{}}\left({text}\right)"
    return f"({text})"
