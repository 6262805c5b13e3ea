"""An activation as the source of a torch.nn.Module."""

import textwrap

from activations_jax.analysis.analysis_device import on_analysis_device
from activations_jax.errors import UsageError
from activations_jax.export.autograd_model import differentiable_parts
from activations_jax.export.guards import GUARD, GUARD_SOURCE, guarded, with_limits
from activations_jax.export.kinks import samples_for, with_our_kinks
from activations_jax.export.learned_text import how_learned
from activations_jax.export.torch_statements import statements, tidied
from activations_jax.functions import Activation, Learn, glu
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.shortcuts import FOR_SLOPES, with_shortcuts
from activations_jax.functions.formulas.tree import Node, X, leaf, parts, transform
from activations_jax.functions.formulas.unfolding import elementwise_part, tree_of
from activations_jax.functions.parameters import spell

_WIDTH = 100
_IMPORTS = {"math.": "import math\n", "torch.": "import torch", "F.": "import torch.nn.functional as F"}
_SOFTPLUS_IS_LINEAR = 20  # from here on, in PyTorch
_SIZES = {"layer": "()", "channel": "(channels or 1,)", "element": "shape or (channels or 1,)"}
_GATED_SIZES = {name: size.replace("channels or 1", "(channels or 2) // 2") for name, size in _SIZES.items()}


def torch_module(activation: Activation) -> str:
    tree, remarks = _tree_for_torch(activation)
    body = [_docstring(activation, remarks), _constructor(activation), _forward(activation, tree)]
    blocks = [GUARD_SOURCE] * any(part.operation is GUARD for part in parts(tree))
    blocks.append("class Activation(torch.nn.Module):\n" + _indented("\n\n".join(body)))
    imports = "\n".join(line for prefix, line in _IMPORTS.items() if prefix in "torch." + "".join(body[1:]))
    # Quoted, a label cannot leave its comment. On the third line, it cannot pass for the file's encoding.
    label = f"\n#\n# Label: {activation.label!r}" if activation.label != activation.spec else ""
    return "\n\n\n".join([f"# Exported by activations-jax.{label}\n\n{imports}", *blocks])


def _tree_for_torch(activation: Activation) -> tuple[Node, list[str]]:
    """The tree to print, and what its reader should be told."""
    tree, inner = tree_of(activation), elementwise_part(activation)
    if not inner.elementwise:
        if tree.operation and tree.operation.entry is activation.definition and tree.operation.torch:
            return tree, []
        raise UsageError(
            f"{activation.spec} cannot be exported to PyTorch: it mixes the elements along an axis. Of such "
            "functions, only the gated units, and softmax or log_softmax alone, can be."
        )
    if _is_gated(activation) and activation.options["axis"] != -1 and _sharings(activation) - {"layer"}:
        raise UsageError(
            f"{activation.spec} halves one axis and learns along another. Export it without axis=, and give "
            "the module its dim."
        )
    with on_analysis_device():
        tree = with_shortcuts(tree, FOR_SLOPES)
        samples = samples_for(inner, tree)
        tree, misses = with_our_kinks(with_limits(tree, samples), samples)
        tree = guarded(tree, samples)
    where = ", ".join(f"{x:zg}" for x in sorted(misses, key=abs)[:5]) + ", ..." * (len(misses) > 5)
    return tree, [f"At a kink or jump, it differs from activations-jax for x = {where}."] * bool(where)


def _docstring(activation: Activation, remarks: list[str]) -> str:
    sharings, paragraphs = _sharings(activation), [activation.spec]
    if _is_gated(activation):
        paragraphs.append("It halves x along `dim`, and the second half gates the first.")
    if activation.learned:
        paragraphs.append("\n".join(f"{name} is {how_learned(p)}." for name, p in activation.learned.items()))
    if sharings - {"layer"}:
        paragraphs.append(
            "`channels` is the size of x along `dim`, which is 1 for (N, C) and (N, C, H, W), and -1 for "
            "(N, T, C). Without `channels`, they all share one value."
        )
    if "element" in sharings:
        paragraphs.append("`shape` is that of one example's output. Without it, a channel is one element.")
    lines = "\n\n".join([*paragraphs, *remarks]).splitlines()
    text = "\n".join(textwrap.fill(line, _WIDTH - 10, break_on_hyphens=False) for line in lines)
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def _constructor(activation: Activation) -> str:
    arguments, lines = ["self", "channels=None"], ["super().__init__()"]
    if _is_gated(activation) or _sharings(activation) - {"layer"}:
        # The defaults are those of nn.GLU and nn.PReLU.
        arguments.append(f"dim={activation.options['axis'] if _is_gated(activation) else 1}")
        lines.append("self.dim = dim")
    if "element" in _sharings(activation):
        arguments.append("shape=None")
    for name, learn in activation.learned.items():
        size = (_GATED_SIZES if _is_gated(activation) else _SIZES)[learn.per]
        lines.append(f"{_stored(name, learn)} = torch.nn.Parameter(torch.full({size}, {_raw_start(learn)}))")
    return f"def __init__({', '.join(arguments)}):\n" + _indented("\n".join(lines))


def _forward(activation: Activation, tree: Node) -> str:
    if activation.definition == glu.definition:
        return "def forward(self, x):\n    return F.glu(x, self.dim)"
    lines = []
    if _is_gated(activation):
        lines.append("first_half, x = x.split(x.shape[self.dim] // 2, self.dim)")
    if _sharings(activation) - {"layer"}:
        lines.append("shape = [-1 if axis == self.dim % x.ndim else 1 for axis in range(x.ndim)]")
    direct = {name: f"self.{name}" for name, p in activation.learned.items() if p == Learn(p.start, "layer")}
    lines += [f"{name} = {_value(name, p)}" for name, p in activation.learned.items() if name not in direct]
    assignments, result = statements(transform(tree, values={k: leaf(v) for k, v in direct.items()}))
    remark = ""
    if X not in differentiable_parts(tree):
        result, remark = f"({result}) + 0 * x", "  # so that x has a gradient, of zero"
    if _is_gated(activation):
        result = f"first_half * ({result})"
    lines += [*assignments, f"return {tidied(result)}{remark}"]
    return "def forward(self, x):\n" + _indented("\n".join(lines))


def _stored(name: str, learn: Learn) -> str:
    return f"self.{name}" if learn.above is None else f"self.raw_{name}"


def _raw_start(learn: Learn) -> str:
    """Code for the stored number from which `_value` gives the start."""
    if learn.above is None:
        return repr(float(learn.start))
    gap = float(f"{learn.start - learn.above:.12g}")
    return repr(gap) if gap > _SOFTPLUS_IS_LINEAR else f"math.log(math.expm1({gap}))"


def _value(name: str, learn: Learn) -> str:
    """Code for the parameter as the formula takes it: within its bound, and shaped to broadcast."""
    code = stored = _stored(name, learn)
    if learn.per == "channel":
        code = f"{stored}.view(shape)"
    elif learn.per == "element":
        code = f"{stored}.view(shape) if {stored}.ndim == 1 else {stored}"
    if learn.above is None:
        return code
    return f"{spell(learn.above)} + " * bool(learn.above) + f"F.softplus({code})"


def _is_gated(activation: Activation) -> bool:
    return isinstance(activation.definition, Gated)


def _sharings(activation: Activation) -> set[str]:
    return {learn.per for learn in activation.learned.values()}


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")
