"""Random formulas, each as text and as a function in mpmath."""

from mpmath import mp, mpf

from activations_jax.functions import get
from tests.functions import reference


def _real(function):
    def checked(*arguments):
        result = function(*arguments)
        if isinstance(result, mp.mpc) or not abs(result) < 1e4:
            raise ArithmeticError
        return mpf(result)

    return checked


_SHARED = (
    "sqrt exp expm1 log log1p log10 sin cos tan sinc asin acos atan sinh cosh sech asinh acosh atanh erf"
)
UNARY = {name: getattr(mp, name) for name in [*_SHARED.split(), "erfc", "sign", "floor", "ceil"]} | {
    "abs": abs,
    "round": mp.nint,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "rsqrt": lambda a: 1 / mp.sqrt(a),
    "cbrt": lambda a: mp.sign(a) * mp.cbrt(abs(a)),
    "log2": lambda a: mp.log(a, 2),
    "negative": lambda a: -a,
}
FORMS = {f"{name}({{}})": function for name, function in UNARY.items()} | {
    "({}+{})": lambda a, b: a + b,
    "({}-{})": lambda a, b: a - b,
    "({}*{})": lambda a, b: a * b,
    "({}/{})": lambda a, b: a / b,
    "(({})**3)": lambda a: a**3,
    "(abs({})**{})": lambda a, b: abs(a) ** b,
    "max({},{})": max,
    "min({},{})": min,
    "clip({},-1,{})": lambda a, b: min(max(a, -1), b),
    "logaddexp({},{})": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "(({}>0)*{})": lambda a, b: (a > 0) * b,
    "where(-1<{}<=1,{},{})": lambda a, b, c: b if -1 < a <= 1 else c,
}
CALLS = {f"{name}({{}})": reference.FORMULAS[name] for name in reference.ELEMENTWISE if not get(name).learned}
BRANCHING = [form for form in FORMS if form.count("{}") > 1]


def random_formula(generator, depth, starts, form=None):
    """Its text, and the same function in mpmath. `starts` collects the learned parameters."""
    if depth == 0:
        number = round(generator.uniform(0.2, 1.7), 2)
        kind = generator.choice(["x", "x", "x", "number", "learned"])
        if kind == "learned":
            starts.append(number)
            index = len(starts)
            return f"learn({number})", lambda *values: values[index]
        return ("x", lambda x, *_: x) if kind == "x" else (str(number), lambda *_: mpf(number))
    form = form or generator.choice(generator.choice([BRANCHING, BRANCHING, list(FORMS), list(CALLS)]))
    arguments = [
        random_formula(generator, generator.randrange(depth), starts) for _ in range(form.count("{}"))
    ]
    texts, inner = zip(*arguments, strict=True)
    function = _real((FORMS | CALLS)[form])
    return form.format(*texts), lambda *values: function(*(each(*values) for each in inner))
