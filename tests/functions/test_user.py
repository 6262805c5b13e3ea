import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from activations_jax.errors import UsageError
from activations_jax.functions import (
    Learn,
    define,
    expand,
    gcu,
    get,
    learn,
    load_from_file,
    split_arguments,
    swish,
)

ONE = learn(1.0)


@pytest.mark.parametrize("derivative", [None, lambda x, a: jnp.cos(a * x) - a * x * jnp.sin(a * x)])
def test_a_defined_function_has_every_derivative_even_when_it_calls_a_custom_vjp(derivative):
    mine = define(lambda x, a=ONE: gcu(a * x) / a, derivative, name="<b>a_b%</b>")
    assert (mine.spec, mine.learned) == ("<b>a_b%</b>", {"a": Learn(1.0)})
    expected = (math.cos(3) - 3 * math.sin(3), -2.25 * math.sin(3))
    assert mine.derivative(1.5, a=2.0) == pytest.approx(expected[0], rel=1e-5)
    assert jax.jit(jax.grad(mine, (0, 1)))(1.5, 2.0) == pytest.approx(expected, rel=1e-5)
    assert jax.jit(jax.jacfwd(mine.forward_mode, (0, 1)))(1.5, 2.0) == pytest.approx(expected, rel=1e-5)
    for second in (jax.hessian(mine), jax.jacfwd(jax.jacfwd(mine.forward_mode))):
        assert jax.jit(second)(1.5) == pytest.approx(-2.1010958, rel=1e-5)


def test_a_given_derivative_is_the_one_used():
    straight_through = define(jnp.sign, derivative=lambda x: 1)
    assert_allclose(jax.grad(lambda x: straight_through(x).sum())(jnp.array([-2.0, 3.0])), [1, 1])


def test_whole_numbers_stay_python_values():
    power = define(lambda x, n=3, scale=2.0: scale * math.prod([x] * n))
    assert power.parameters == {"scale": 2.0}
    assert (power(2.0), power(2.0, n=2)) == (16, 8)


def test_a_function_with_an_axis_is_differentiated_as_a_whole():
    centre = define(lambda x, axis=-1: x - x.mean(axis, keepdims=True))
    assert not centre.elementwise
    assert_allclose(jax.jacfwd(centre.forward_mode)(jnp.ones(2)), np.eye(2) - 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x*x",), "must be a function"),
        ((lambda x, a: a * x,), "Give each parameter a default"),
        ((lambda x, a=1.0: a * x, lambda x: 1), r"function of \(x, a\)"),
        ((lambda x, axis=0: x, lambda x, axis: 1), "not element-wise"),
    ],
)
def test_a_wrong_definition_names_its_cause(arguments, message):
    with pytest.raises(UsageError, match=message):
        define(*arguments)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my ideas" / "own.py"
    path.parent.mkdir()
    source = """
from activations_jax.functions import define, get, learn
def plain(x, a=learn(2)): return a * x  # α
defined = define(lambda x: 3 * x, name="triple")
preset = get("linear(slope=4)")
def wave(x, size, a=1.0, kind='sin'): return size * a * x * len(kind)
number = 5
"""
    path.write_text(source, encoding="utf-8-sig")
    return path


@pytest.mark.parametrize(("name", "value"), [("plain", 2), ("defined", 3), ("preset", 4)])
def test_a_file_is_named_without_its_absolute_path(file, name, value):
    function = get(f"{file}:{name}")
    assert (function.spec, function(1.0)) == (f"own.py:{name}", value)
    assert function == get(f"{file}:{name}")


def test_a_relative_path_keeps_its_folders(file, monkeypatch):
    monkeypatch.chdir(file.parent.parent)
    assert get("./my ideas/own.py:plain").spec == "my ideas/own.py:plain"


def test_an_edited_file_is_read_again(file):
    before = get(f"{file}:plain")
    file.write_text("def plain(x): return 7 * x", encoding="utf-8")
    assert (before(1.0), get(f"{file}:plain")(1.0)) == (2, 7)


def test_a_file_may_import_its_neighbours_and_hold_dataclasses(file):
    file.with_name("own_neighbour.py").write_text("WIDTH = 9", encoding="utf-8")
    source = """
import dataclasses, own_neighbour
@dataclasses.dataclass
class Net: width: "int" = own_neighbour.WIDTH
"""
    file.write_text(source, encoding="utf-8")
    assert load_from_file(f"{file}:Net")().width == 9


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        (None, ":plian", "Did you mean plain"),
        (None, ":number", "must be a function of x"),
        (None, "", "as FILE.py:name"),
        ("\n1/0", ":f", "own.py failed at line 2 with ZeroDivisionError"),
        ("def f(:", ":f", "SyntaxError.*line 1"),
        ("raise SystemExit(0)", ":f", "SystemExit"),
        ("", ":f", "defines no function"),
    ],
)
def test_a_bad_file_names_its_cause(file, source, suffix, message):
    if source is not None:
        file.write_text(source, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        get(f"{file}{suffix}")


def test_a_drive_letter_is_part_of_the_path():
    with pytest.raises(UsageError, match=r"Cannot read .*C:\\missing\\own.py: "):
        get(r"C:\missing\own.py:f")


def test_each_file_gets_its_own_neighbours_as_they_are_now(tmp_path):
    def slope_in(folder, text):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "constants.py").write_text(f"SLOPE = {text}")
        (tmp_path / folder / "mine.py").write_text("from constants import SLOPE\ndef f(x): return SLOPE * x")
        return float(get(f"{tmp_path / folder / 'mine.py'}:f")(1.0))

    assert [slope_in("a", "2"), slope_in("b", "3"), slope_in("a", "4.5")] == [2, 3, 4.5]


def test_a_files_function_takes_arguments(file):
    function = get(f"Mine={file}:wave( size=3.0, kind='a=β.py:', a=1/2 )")
    assert (function.label, function.spec) == ("Mine", "own.py:wave(a=0.5,kind='a=β.py:',size=3)")
    assert (function(2.0), function.parameters) == (21, {"a": 0.5})
    assert get(f"{file}:wave(a=2,size=1)") == get(f"{file}:wave(size=1,a=2.0)")
    assert get(f"{file}:wave(size=learn(2))").learned == {"size": Learn(2.0)}
    assert get(f"{file}:plain(a=2)").parameters == {"a": 2.0}
    swept = [(each.spec, each(1.0)) for each in expand(f"{file}:preset(slope=[1,-2])")]
    assert swept == [("own.py:preset(slope=1)", 1), ("own.py:preset(slope=-2)", -2)]


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("plain(b=2)", "unexpected keyword argument 'b'"),
        ("plain(a='two')", "one finite number"),
        ("plain(a=[1,2])", "sweep"),
        ("plain(2)", "Name each one"),
        ("plain(a=2", "Name each one"),
        ("plain(a=open('f'))", "Unknown function"),
    ],
)
def test_bad_arguments_name_their_cause(file, suffix, message):
    with pytest.raises(UsageError, match=message):
        get(f"{file}:{suffix}")


def test_an_equals_sign_or_brackets_in_a_path_are_part_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lr=0.1 (old) [1,2]").mkdir()
    (tmp_path / "lr=0.1 (old) [1,2]/own.py").write_text("def f(x): return x")
    assert [each.label for each in expand("lr=0.1 (old) [1,2]/own.py:f")] == ["lr=0.1 (old) [1,2]/own.py:f"]


def test_a_models_arguments_are_literals():
    arguments = {"size": 32, "sizes": (8, 8), "kind": "a"}
    assert split_arguments("nets.py:Net(size=32, sizes=(8,8), kind='a')") == ("nets.py:Net", arguments)
    assert split_arguments("a (b)/nets.py:Net") == ("a (b)/nets.py:Net", {})
    with pytest.raises(UsageError, match=r"kind=a in nets\.py:Net must be a Python literal"):
        split_arguments("nets.py:Net(kind=a)")


def test_a_partial_is_named_by_its_arguments():
    leaky = [get(partial(jax.nn.leaky_relu, negative_slope=slope)) for slope in (0.5, 2, 2.0)]
    assert [(each.spec, each(-1.0)) for each in leaky[:2]] == [
        ("leaky_relu(negative_slope=0.5)", -0.5),
        ("leaky_relu(negative_slope=2)", -2),
    ]
    assert leaky[1] == leaky[2]
    assert get(partial(swish, beta=2)) == get("swish(beta=2)")
    scaled = [get(partial(jnp.multiply, np.full(2, scale, np.float32))) for scale in (2, 3)]
    assert scaled[0].spec != scaled[1].spec
    assert_allclose(scaled[1](jnp.ones(2)), [3, 3])
