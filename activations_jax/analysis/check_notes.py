"""What `check` adds about a formula: a more exact way to write it, and whether it is safe elsewhere."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.analysis_device import on_analysis_device
from activations_jax.analysis.landmarks import EVERYWHERE
from activations_jax.analysis.sampling import curve
from activations_jax.errors import UsageError
from activations_jax.functions import Activation, get, names
from activations_jax.functions.formulas.evaluation import Formula, on_arrays, on_numbers
from activations_jax.functions.formulas.operations import Operation
from activations_jax.functions.formulas.printing import to_text
from activations_jax.functions.formulas.reading import template
from activations_jax.functions.formulas.tree import Node, X, apply, fold, leaf, parts, transform, variables
from activations_jax.functions.parameters import start_of

# Functions whose usual spellings overflow or cancel, so that they are worth finding inside a formula too.
_EXACT = "softplus sigmoid log_sigmoid tanh silu mish gelu gelu_tanh elu tanh_shrink expm1 log1p erfc sinc"
_REMEDIES = [f"{name}({x})" for x in ("x", "-x") for name in _EXACT.split()]
_FEW = np.linspace(-7.3, 7.1, 48)
_MANY = EVERYWHERE[np.abs(EVERYWHERE) <= 1e6]
_SIZES = np.concatenate([np.arange(100), np.arange(1, 101) * 100, [0.5, 0.1, 0.01, 0.001]])
_ORDINARY = np.concatenate([_SIZES, -_SIZES]).astype(np.float32)


def notes(activation: Activation) -> tuple[str, ...]:
    if not (isinstance(activation.definition, Formula) and activation.elementwise):
        return ()
    tree = activation.definition.tree
    exact = None if activation.random else _exact_form(activation, tree)  # samples do not show its draws
    return tuple(filter(None, [exact, _nan_elsewhere(activation, tree)]))


def is_nan_in_autodiff(activation: Activation) -> bool:
    """Whether it is a formula whose gradient is finite only because it is differentiated as a tree."""
    definition = activation.definition
    return (
        isinstance(definition, Formula)
        and activation.elementwise
        and bool(_nan_elsewhere(activation, definition.tree))
    )


@np.errstate(all="ignore")
def _exact_form(activation: Activation, tree: Node) -> str | None:
    """Candidates are matched on a few inputs, however the formula is spelt, and then confirmed on many."""
    # Off their starts, since a parameter of 1 or 0 would match a function that lacks it.
    moved = {name: start_of(value) + 0.137 for name, value in activation.parameters.items()}
    sampled = functools.partial(on_numbers, values={"x": _FEW, **moved}, known={})
    constants = [part for part in parts(tree) if variables(part) <= moved.keys()]
    for call in _catalogue_calls(constants + [leaf(-part.number) for part in constants if part.number]):
        if _agree(sampled(tree), sampled(call), _FEW).all() and (exact := _confirmed(activation, call)):
            return f"The catalogue's {exact} is this function, computed exactly"
    remedied = _with_remedies(tree, sampled)
    if remedied is not tree and (exact := _confirmed(activation, remedied)):
        return f"{exact} is the same function, written so that less can overflow or cancel"
    return None


def _catalogue_calls(constants: list[Node]) -> Iterator[Node]:
    """Each function of x at its defaults, and then those with one parameter at each of `constants`."""
    entries = [each.definition for each in map(get, names()) if each.elementwise and not each.random]
    for entry in entries:
        yield apply(entry.name, X, *(leaf(start_of(value)) for _, value in entry.defaults))
    for entry in entries:
        if len(entry.defaults) == 1:
            yield from (apply(entry.name, X, constant) for constant in constants)


def _with_remedies(tree: Node, sampled: Callable[[Node], np.ndarray]) -> Node:
    """The tree with each part replaced that equals a remedy applied to some part of its own."""
    rewritten: dict[Node, Node] = {}

    @functools.cache
    def remedies_of(inner: Node) -> np.ndarray:
        return np.array([on_numbers(template(remedy), {"x": sampled(inner)}) for remedy in _REMEDIES])

    def rewrite(part: Node, *arguments: Node) -> Node:
        assert part.operation
        forms = [apply(part.operation, *arguments)]
        for inner in parts(part)[:-1]:
            if np.ptp(sampled(inner)) > 0:
                matching = itertools.compress(
                    _REMEDIES, _agree(sampled(part), remedies_of(inner), _FEW).all(1)
                )
                forms += [transform(template(remedy), values={"x": rewritten[inner]}) for remedy in matching]
        return min(forms, key=lambda form: len(parts(form)))

    return fold(tree, lambda node: node, rewrite, rewritten)


def _confirmed(activation: Activation, candidate: Node) -> str | None:
    """The candidate's spec, if it has the formula's parameters, and its values wherever those are finite."""
    try:
        other = get(to_text(candidate, activation.learned))
    except UsageError:  # a setting that the function does not allow
        return None
    if len(other.learned) != len(activation.learned):
        return None
    typed = curve(activation, _MANY)[0]
    return other.spec if (_agree(typed, curve(other, _MANY)[0], _MANY) | ~np.isfinite(typed)).all() else None


def _agree(values: np.ndarray, others: np.ndarray, x: np.ndarray) -> np.ndarray:
    """To float32's precision, since people round the constants that they type."""
    return np.abs(values - others) < 1e-7 * np.abs(values) + 1e-13 * np.maximum(1, np.abs(x))


@on_analysis_device()
def _nan_elsewhere(activation: Activation, tree: Node) -> str | None:
    def stock(operation: Operation, *arguments: Node) -> Node:
        if operation.entry and len(arguments) == 1 and hasattr(jax.nn, operation.name):
            operation = replace(operation, on_arrays=getattr(jax.nn, operation.name))
        return apply(operation, *arguments)

    plain = transform(tree, stock)
    starts = {name: start_of(value) for name, value in activation.parameters.items()}
    # Without jit, under which the compiler may happen to turn a product into a choice.
    values = dict.fromkeys(variables(tree)) | {name: jnp.float32(start) for name, start in starts.items()}
    theirs = jax.grad(lambda x: on_arrays(plain, values | {"x": x}).sum())(jnp.asarray(_ORDINARY))
    ours = jax.jit(jax.vmap(jax.value_and_grad(activation)))(_ORDINARY)
    wrong = _ORDINARY[np.isnan(theirs) & np.isfinite(ours).all(axis=0)]
    if not wrong.size:
        return None
    x = min(wrong, key=lambda x: (x != round(x), abs(x))) + 0
    return (
        f"Its gradient is finite here, but plain JAX gives NaN at x = {x:g}, from 0·∞ in the chain rule. "
        "PyTorch may too"
    )
