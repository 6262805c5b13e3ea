"""The text of a spec: its limits, its syntax tree, its canonical spelling, and errors that point into it."""

import ast
import re
import warnings

from activations_jax.errors import UsageError

MAX_LENGTH = 500
MAX_DEPTH = 50

# Python would read these as something else: x·cos as one name, and ^ as exclusive or.
_MISLEADING = {
    r"[^ -~]": "Use plain ASCII: * for a product, - for minus, ** for a power, pi for π.",
    r"\^": "Write a power with **, as in x**2.",
    r"#": "A formula cannot hold a comment.",
}
# Hints for text that Python cannot read at all.
_SLIPS = {
    r"(\b\d+\.?\d*\s*(?![eE][-+]?\d)|\)\s*)[A-Za-z(]": "Write every product with *, as in 2*x.",
    r"\|": "Write abs(x) for |x|.",
    r"^[^(]*=": "Give the right-hand side alone, such as x*cos(x), or a setting as elu(alpha=2).",
    r"\w\s+\w": "Put arguments in brackets, as in cos(x), and separate specs with commas.",
}


class Source:
    """A parsed spec. Parsing runs nothing: only `formula.py` gives the nodes a meaning."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        if not self.text:
            raise UsageError(
                "The activation is empty. Give a name such as relu, or a formula such as x*cos(x)."
            )
        if len(self.text) > MAX_LENGTH:
            raise UsageError(
                f"A formula may have {MAX_LENGTH} characters, and this one has {len(self.text)}. "
                "Write it in Python, and name it as FILE.py:name."
            )
        for character, hint in _MISLEADING.items():
            if found := re.search(character, self.text):
                raise self._pointing(hint, found.start(), 1)
        self.tree = self._parse()
        self._normalise(self.tree, depth=1)

    def error(self, node: ast.expr | ast.keyword, message: str) -> UsageError:
        return self._pointing(message, node.col_offset, (node.end_col_offset or 0) - node.col_offset)

    def _pointing(self, message: str, start: int, width: int) -> UsageError:
        return UsageError(f"{message}\n    {self.text}\n    {' ' * start}{'^' * width}")

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
                return ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            cause = error.msg.split(". ")[0]
            hint = next((hint for slip, hint in _SLIPS.items() if re.search(slip, self.text)), "")
            start = (error.offset or len(self.text) + 1) - 1
            raise self._pointing(f"Cannot read the formula: {cause}. {hint}".strip(), start, 1) from None

    def _normalise(self, node: ast.AST, depth: int) -> None:
        """Lowers names and writes 2.0 as 2, in place, while checking the depth."""
        if isinstance(node, ast.expr) and depth > MAX_DEPTH:
            raise self.error(
                node, f"A formula may nest {MAX_DEPTH} operations deep. Write this one in Python."
            )
        match node:
            case ast.Name():
                node.id = node.id.lower()
            case ast.Constant(value=float(number)) if number.is_integer() and number < 1e16:
                node.value = int(number)
        for child in ast.iter_child_nodes(node):
            self._normalise(child, depth + 1)


def canonical(node: ast.expr) -> str:
    """The formula with no spare brackets, and no spaces but those around `if` and `else`."""
    return re.sub(r"( if | else )| ", r"\1", ast.unparse(node))


def split_specs(text: str) -> tuple[str, ...]:
    """Splits a list of specs at the commas outside brackets: "relu,max(x,0)" holds two."""
    specs, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth <= 0:
            specs.append(text[start:position])
            start = position + 1
    return tuple(spec.strip() for spec in [*specs, text[start:]] if spec.strip())
