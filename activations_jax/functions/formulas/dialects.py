"""Names and arguments as NumPy, JAX, PyTorch and Keras spell them, in our words with their meaning."""

import ast
import re
from dataclasses import dataclass

from activations_jax.errors import UsageError
from activations_jax.functions.catalogue import CATALOGUE
from activations_jax.functions.formulas.notation import Source
from activations_jax.functions.formulas.operations import OPERATIONS, SYNONYMS

# Words of a prefix, by the library that they point to. Keras comes first, because of tf.keras.
_LIBRARIES = {
    "keras": {"keras", "layers", "activations", "K", "ops"},
    "tensorflow": {"tf", "tensorflow"},
    "torch": {"torch", "F", "functional"},
    "jax": {"jax", "jnp", "lax", "flax", "linen", "nnx"},
    "numpy": {"np", "numpy", "math", "scipy", "special"},
    "nn": {"nn"},  # PyTorch's classes, or Flax's functions
    "": {"aj", "activations_jax"},
}

# Keys are in lower case and have no underscores, so that LeakyReLU and soft_sign need no rows.
_NAMES = {
    name.replace("_", ""): name for name in [*OPERATIONS, *SYNONYMS, "softmin", "zeros_like", "ones_like"]
} | {
    "hardswish": "hard_silu",
    "telu": "tanh_exp",
    "thresholdedrelu": "threshold",
    "softmax2d": "softmax",  # over channels, which are last here
    "expit": "sigmoid",
    "logistic": "sigmoid",
    "clamp": "clip",
    "clampmin": "max",
    "clampmax": "min",
    "clipbyvalue": "clip",
    "power": "pow",
    "absolute": "abs",
    "fabs": "abs",
    "mul": "multiply",
    "div": "divide",
    "sub": "subtract",
    "neg": "negative",
}
# What may follow x without a name, where that is not our own parameters. A class may have another order.
_POSITIONS = {
    "gelu": ["approximate"],
    "clip": ["min", "max"],
    "rrelu": ["lower", "upper", "training"],
    "softmin": ["axis"],
}
_CLASS_POSITIONS = {"relu": ["max_value", "negative_slope", "threshold"], "prelu": ["num_parameters", "init"]}
_KEYWORDS = {
    "leaky_relu": {"negative_slope": "alpha"},
    "relu": {"alpha": "negative_slope"},
    "prelu": {"weight": "alpha"},
    "hard_shrink": {"threshold": "lambd"},
    "soft_shrink": {"threshold": "lambd"},
    "threshold": {"default_value": "value", "theta": "threshold"},
    "clip": {"a_min": "min", "a_max": "max", "clip_value_min": "min", "clip_value_max": "max"},
}


def own_name(name: str) -> str | None:
    """Our name for a function, however its words are capitalised or joined."""
    return _NAMES.get(re.sub("[-_ ]", "", name.lower()))


def mentions_x(*nodes: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Name) and part.id in ("x", "X") for node in nodes for part in ast.walk(node)
    )


def translated(source: Source, node: ast.expr) -> ast.expr:
    """A whole spec in our own spelling. A function that stands alone, as in nn.ELU(0.5), is applied to x."""
    match node:
        case ast.Call(ast.Name(id=name) as gated, [inner]) if name.lower() == "gated":
            gated.id, node.args = "gated", [translated(source, inner)]
            node.keywords = [_Translator(source).visit(keyword) for keyword in node.keywords]
            return node
    if _awaits_input(node):
        node = ast.copy_location(ast.Call(node, [ast.copy_location(ast.Name("x"), node)], []), node)
    return _Translator(source).visit(node)


def _awaits_input(node: ast.expr) -> bool:
    """Whether this is a function's name, or a layer with its settings. A lower-case relu(2) is a number."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return bool(own_name(name)) and not mentions_x(node)
        case ast.Call(ast.Name(id=name) | ast.Attribute(attr=name), arguments) if _awaits_input(node.func):
            return not arguments or (name[0].isupper() and not mentions_x(*arguments))
    return False


@dataclass
class _Call:
    """A call that is being rewritten. Arguments after x have been given their names."""

    name: str
    arguments: list[ast.expr]
    named: dict[str, ast.expr]
    library: str
    is_class: bool

    def take(self, key: str, default: object = None) -> str:
        return ast.unparse(self.named.pop(key)) if key in self.named else str(default)

    def reworded(self) -> str | None:
        """What it means in our words, where that takes more than a change of names."""
        x, library = f"({ast.unparse(self.arguments[0])})", self.library
        match self.name:
            case "swish" if library:
                return f"silu({x})"
            case "sinc" if library:
                return f"sinc(pi*{x})"
            case "softmin":
                return f"softmax(-{x})"
            case "zeros_like" | "ones_like":
                return str(int(self.name == "ones_like"))
            case "gelu":
                form = self.take("approximate", library == "jax").strip("'").lower()
                if form not in ("true", "tanh", "false", "none"):
                    raise UsageError(
                        "The approximate of gelu must be 'tanh' or True, or else 'none' or False."
                    )
                return f"gelu_tanh({x})" if form in ("true", "tanh") else None
            case "leaky_relu" if library in ("keras", "tensorflow"):
                return f"leaky_relu({x}, alpha={self.take('alpha', 0.3 if self.is_class else 0.2)})"
            case "prelu" if self.is_class and library == "keras":
                return f"prelu({x}, alpha=learn(0, per='element'))"
            case "prelu" if (self.is_class and library) or self.named.keys() & {"num_parameters", "init"}:
                count = self.take("num_parameters", 1)
                if not count.isdigit():
                    raise UsageError("PReLU first takes a number of parameters. Give its start as init=0.1.")
                per = "layer" if count == "1" else "channel"
                return f"prelu({x}, alpha=learn({self.take('init', 0.25)}, per='{per}'))"
            case "rrelu" if self.take("training", self.is_class or library != "torch") != "True":
                return f"leaky_relu({x}, alpha=({self.take('lower', '1/8')} + {self.take('upper', '1/3')})/2)"
            case "clip" if self.named.keys() & {"min", "max"}:
                low, high = self.take("min", "-inf"), self.take("max", "inf")
                if low == "-inf" or high == "inf":
                    return f"min({x}, {high})" if low == "-inf" else f"max({x}, {low})"
                return f"clip({x}, {low}, {high})"
        return None


class _Translator(ast.NodeTransformer):
    def __init__(self, source: Source) -> None:
        self.source = source

    def visit_Name(self, node: ast.Name) -> ast.expr:
        node.id = node.id.lower()
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self._library(node)
        return ast.copy_location(ast.Name(node.attr.lower()), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function, arguments, keywords = node.func, node.args, node.keywords
        if isinstance(function, ast.Call) and _awaits_input(function):  # nn.ELU(0.5)(x)
            arguments, keywords = arguments + function.args, function.keywords + keywords
            function = function.func
        if not isinstance(function, ast.Attribute | ast.Name):
            return node  # the reader says what is wrong with it
        typed = function.attr if isinstance(function, ast.Attribute) else function.id
        if isinstance(function, ast.Attribute) and mentions_x(function):  # x.clamp(min=0)
            arguments, library = [function.value, *arguments], "torch"
        else:
            library = self._library(function)
        if library and typed in ("max", "min") and any(isinstance(a, ast.Constant) for a in arguments[1:]):
            raise self.source.error(node, f"There, this is a reduction along an axis. Write {typed}(x,0).")
        is_class = typed[0].isupper()
        library = library if library != "nn" else "torch" if is_class else "jax"
        call = _Call(
            own_name(typed) or typed.lower(), list(map(self.visit, arguments)), {}, library, is_class
        )
        self._name_arguments(call, keywords)
        return self._syntax(call, node, keywords)

    def _syntax(self, call: _Call, node: ast.Call, keywords: list[ast.keyword]) -> ast.expr:
        """The rewritten call, placed so that errors still point at what was typed."""
        text = self.source.at(node, call.reworded) if len(call.arguments) == 1 else None
        name = ast.copy_location(ast.Name(call.name), node.func)
        new = ast.parse(text, mode="eval").body if text else ast.Call(name, call.arguments, [])
        for part in ast.walk(new) if text else [new]:
            ast.copy_location(part, node)
        if isinstance(new, ast.Call):
            places = {keyword.value: keyword for keyword in keywords}
            new.keywords += [
                ast.copy_location(ast.keyword(k, v), places.get(v, v)) for k, v in call.named.items()
            ]
        return new

    def _name_arguments(self, call: _Call, keywords: list[ast.keyword]) -> None:
        positions = (call.is_class and _CLASS_POSITIONS.get(call.name)) or _positions(call.name)
        if call.library == "torch" and "training" not in positions and call.name != "gelu":
            call.arguments = [a for a in call.arguments if ast.unparse(a) not in ("True", "False")]  # inplace
        if len(call.arguments) <= len(positions) + 1:
            call.named = dict(zip(positions, call.arguments[1:], strict=False))
            del call.arguments[1:]
        ours = _KEYWORDS.get(call.name, {}) | {"dim": "axis"}
        for keyword in keywords:
            key = ours.get(keyword.arg or "", keyword.arg or "**")
            if key in call.named:
                raise self.source.error(keyword, f"{call.name} is given its {key} twice.")
            call.named[key] = self.visit(keyword.value)
        call.named = {k: v for k, v in call.named.items() if k != "inplace" and ast.unparse(v) != "None"}

    def _library(self, node: ast.Attribute | ast.Name) -> str:
        if isinstance(node, ast.Name):
            return ""
        words = set(ast.unparse(node.value).split("."))
        if not words <= set().union(*_LIBRARIES.values()):
            raise self.source.error(node, "This is no library that a formula knows. Leave the prefix out.")
        return next(library for library, known in _LIBRARIES.items() if known & words)


def _positions(name: str) -> list[str]:
    if name in _POSITIONS or name not in CATALOGUE:
        return _POSITIONS.get(name, [])
    entry = CATALOGUE[name].definition
    return [key for key, _ in (entry.extended or entry).defaults + entry.options]
