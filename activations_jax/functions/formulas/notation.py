"""The text of a formula: from mathematical notation to Python's, with limits and errors that point."""

import ast
import re
import warnings
from collections.abc import Callable
from typing import Any

from activations_jax.errors import UsageError

MAX_LENGTH = 500
MAX_DEPTH = 50

_HEAD = re.compile(
    r"[yY] ?=(?!=)|\w+ ?\( ?(\w) ?\) ?=(?!=)|lambda (\w+) ?:|def \w+ ?\( ?(\w+) ?\) ?: ?return\b"
)
_SYMBOLS = str.maketrans(
    dict.fromkeys("−–", "-")
    | dict.fromkeys("·⋅×∗", "*")
    | {"÷": "/", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "σ": " sigmoid", "{": "(", "}": ")"}
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ˣ"
_LOWERED = str.maketrans(_RAISED, "0123456789+-x")

# Taken whole, so that 1e3 is not 1·e3.
_NUMBER = r"(?<![\w.])(?!0[box])(?>(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[-+]?\d+)?)"
_FACTOR = r"(?!(?:if|else|and|or)\b)[a-zπ√(\[]"
_REWRITINGS = {
    f"[{_RAISED}]+": lambda power: f"**({power[0].translate(_LOWERED)})",
    r",\s*else\b": " else",
    rf"√\s*({_NUMBER}|[xπ]\b|pi\b)(?!\s*(?:\*\*|{_FACTOR}))": r"√(\1)",
    # sin²(x), with one level of brackets inside
    r"\b(a?(?:sin|cos|tan|sec)h?|sigmoid)\s*\*\*\s*(\d|\(\d\))\s*(\((?:[^()]|\([^()]*\))*\))": r"\1\3**\2",
    # 2x, but not 1/2x or e**2x, which people read in two ways
    rf"((?:/|\*\*)[-+\s]*)?((?:(?:{_NUMBER}|π)\s*(?={_FACTOR}))+)": lambda found: (
        found[0] if found[1] else re.sub(rf"({_NUMBER}|π)\s*", r"\1*", found[2], flags=re.IGNORECASE)
    ),
    r"π": " pi ",
    r"√(?=\()": " sqrt",
}

_REFUSED = {
    r"√": "Put what the root covers in brackets, as in sqrt(2*x).",
    r"[^ -~]": "Use plain ASCII. The input is x, and a parameter is a number or learn(start).",
    r"#": "A formula cannot hold a comment.",
}
MISSING_PRODUCT = "A * is missing: write each product with it, as in x*tanh(x) or 1/(2*x)."
# Hints for text that Python cannot read at all.
_SLIPS = {
    r"\?|\bif\b(?!.*\belse\b)": "Write a choice as: x if x>0 else 0.",
    r"^[^(]*[^(<>=!]=[^=]": "Compare with ==, >= or <=. Give a setting as elu(alpha=2).",
    rf"({_NUMBER}|\)|\b(x|pi|e)\b)\s*{_FACTOR}|(\)|\bx )\s*\d": MISSING_PRODUCT,
    rf"\b{_FACTOR}\w*\s+{_FACTOR}": "Put arguments in brackets, as in cos(x), and commas between specs.",
}


class Source:
    """A parsed formula. Parsing runs nothing: only `reading.py` gives the nodes a meaning."""

    def __init__(self, text: str) -> None:
        text = " ".join(text.split())
        if not text:
            raise UsageError(
                "The activation is empty. Give a name such as relu, or a formula such as x*cos(x)."
            )
        self.text = text if len(text) > MAX_LENGTH else " ".join(_in_python(text).split())
        if len(self.text) > MAX_LENGTH:
            raise UsageError(
                f"A formula may have {MAX_LENGTH} characters, and this one has {len(self.text)}. "
                "Write it in Python, and name it as FILE.py:name."
            )
        for character, hint in _REFUSED.items():
            if found := re.search(character, self.text):
                raise self._pointing(hint, found.start(), 1)
        self.tree = self._parse()
        self._normalise(self.tree, depth=1)

    def error(self, node: ast.expr | ast.keyword, message: str) -> UsageError:
        return self._pointing(message, node.col_offset, (node.end_col_offset or 0) - node.col_offset)

    def at(
        self, node: ast.expr | ast.keyword, function: Callable, /, *arguments: Any, **keywords: Any
    ) -> Any:
        """Calls `function`, and points at `node` if it objects."""
        try:
            return function(*arguments, **keywords)
        except UsageError as error:
            raise self.error(node, str(error)) from None

    def _pointing(self, message: str, start: int, width: int) -> UsageError:
        return UsageError(f"{message}\n    {self.text}\n    {' ' * start}{'^' * width}")

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            cause = error.msg.split(". ")[0]
            hints = (hint for slip, hint in _SLIPS.items() if re.search(slip, self.text, re.IGNORECASE))
            start = (error.offset or len(self.text) + 1) - 1
            message = f"Cannot read the formula: {cause}. {next(hints, '')}"
            raise self._pointing(message.strip(), start, 1) from None

    def _normalise(self, node: ast.AST, depth: int) -> None:
        """Writes 2.0 as 2, in place, while checking the depth."""
        if isinstance(node, ast.expr) and depth > MAX_DEPTH:
            raise self.error(
                node, f"A formula may nest {MAX_DEPTH} operations deep. Write this one in Python."
            )
        match node:
            case ast.Constant(value=float(number)) if number.is_integer() and number < 1e16:
                node.value = int(number)
        for child in ast.iter_child_nodes(node):
            self._normalise(child, depth + 1)


def right_hand_side(text: str) -> str:
    """What follows "y =", "f(x) =", "lambda x:" or "def f(x): return", with x for the variable's name."""
    head = _HEAD.match(text)
    if not head:
        return text
    name, body = next(filter(None, head.groups()), "x"), text[head.end() :]
    if name == "x" or re.search(r"(?<![a-z_.])x\b", body, re.IGNORECASE):
        return body if name in "xX" else text
    renamed, uses = re.subn(rf"(?<![^\W\d])(?<!\.){name}(?![a-zA-Z0-9_(])(?! ?=[^=])", "x", body)
    return renamed if uses else text  # Model(A)=relu has a label


def _in_python(text: str) -> str:
    """The formula in Python's syntax, wherever the notation has one meaning."""
    text = _with_round_brackets(right_hand_side(text).translate(_SYMBOLS))
    for pattern, replacement in _REWRITINGS.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)  # type: ignore[call-overload]
    return text


def _with_round_brackets(text: str) -> str:
    """Writes |x| as abs(x), and [x] as (x). A list with commas stays, and so does the | in (x<0)|(x>1)."""
    written: list[str] = []
    opened: list[int] = []  # where in `written` each bracket that is still open stands
    a_list = "[ "  # replaces a bracket once a comma has been seen in it
    for position, character in enumerate(text):
        innermost = written[opened[-1]] if opened else ""
        before, after = "".join(written).rstrip(), text[position + 1 :].lstrip()
        if character == "|":
            follows_operand = re.search(r"[\w)\].π⁰-⁹²³¹ˣ]$(?<!\bif)(?<!\belse)(?<!\band)(?<!\bor)", before)
            if follows_operand and innermost == " abs(":
                character = ")"
            elif not (before.endswith(")") and after[:1] in ("(", "~") and re.search("[<>=]", before)):
                character = " abs("
        if character == "," and innermost == "[":
            written[opened[-1]] = a_list
        if character in (")", "]") and opened:
            if innermost + character == "[]":
                written[opened[-1]], character = "(", ")"
            opened.pop()
        elif character in ("(", "[", " abs("):
            opened.append(len(written))
        written.append(character)
    return "".join(written).replace(a_list, "[")


def canonical(node: ast.expr) -> str:
    """The formula with no spare brackets, and no spaces but those around its words."""
    return re.sub(r"( (?:if|else|and|or) |\bnot )| ", r"\1", ast.unparse(node))
