"""An activation as a displayed equation, with a sentence on its symbols."""

from activations_jax.export.learned_text import how_learned
from activations_jax.functions import Activation
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.typesetting import symbol, to_latex
from activations_jax.report.markup import _LATEX


def latex_file(activation: Activation) -> str:
    """Text to input into a document. It needs no package."""
    label = activation.label if activation.label != activation.spec else activation.name
    is_named = activation.label != activation.spec or label.isidentifier()
    name = rf"\mbox{{{label.translate(str.maketrans(_LATEX))}}}" if is_named else "f"
    clauses = [
        f"{_inline(key)} is {how_learned(learn, _inline)}" for key, learn in activation.learned.items()
    ]
    if isinstance(activation.definition, Gated):
        clauses.insert(0, f"{_inline('x1')} and {_inline('x2')} are the halves of $x$")
    if activation.random:
        clauses.append(
            "the negative slope of rrelu is drawn at random in training, and is its mean otherwise"
        )
    equation = rf"\[ {name}(x) = {to_latex(activation)} \]"
    return equation + ("\nwhere " + ";\n".join(clauses) + "." if clauses else "")


def _inline(name: str) -> str:
    return f"${symbol(name)}$"
