"""An activation as a displayed equation, with a sentence on its symbols."""

from activations_jax.export.learned_text import how_learned
from activations_jax.functions import Activation
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.catalogue.gated_units import Gated
from activations_jax.functions.formulas.typesetting import symbol, to_latex
from activations_jax.report.latex_text import escape


def latex_file(activation: Activation) -> str:
    """Text to input into a document. It needs no package."""
    # With other settings, a function is no longer what its name means.
    is_named = activation.label != activation.spec or activation.spec in CATALOGUE
    name = rf"\mbox{{{escape(activation.label)}}}" if is_named else "f"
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
