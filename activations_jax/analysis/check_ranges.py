"""Does each dtype come back as itself, and do the results stay finite across its range?

The same function in float64 tells an overflow along the way, which is a fault, from a result that truly does
not fit.
"""

import jax
import jax.numpy as jnp
import numpy as np

from activations_jax.analysis.check_subject import ORDERS, Fault, Subject

DTYPES = tuple(jnp.dtype(name) for name in ("float32", "float16", "bfloat16", "float64"))

_HEADROOM = 100  # left below the largest float32 and float64, so that a formula may hold 2*x
_HUGE = 1e30
_SECOND_ORDER_REACH = 1e4
_SIZES = np.unique(
    np.concatenate(
        [
            np.arange(0, 40) / 4,
            np.arange(10, 100),
            np.outer([1e2, 1e3, 1e4], np.arange(1, 10)).ravel(),
            [float(f"1e{power}") for power in [*range(-36, 37), *range(-300, 301, 20)]],
        ]
    )
)


def dtypes(subject: Subject) -> Fault | None:
    shape = subject.input_at(np.zeros(1)).shape
    for dtype in DTYPES:
        y = jax.eval_shape(lambda x: subject.function(x), jax.ShapeDtypeStruct(shape, dtype))
        if y.dtype != dtype:
            return Fault(f"a {dtype} input gives a {y.dtype} output")
    return None


def finite_results(subject: Subject) -> Fault | None:
    inputs = [_inputs(dtype) for dtype in DTYPES[:-1]]
    learned = {
        name: value for name, value in subject.parameters.items() if name in subject.activation.learned
    }

    @jax.jit
    def narrow(inputs: list[jax.Array], learned: dict[str, jax.Array]) -> list[dict[str, jax.Array]]:
        found = [subject.measure(t, {}, second=t.dtype == jnp.float32) for t in inputs]
        if learned:
            found[0] = subject.measure(inputs[0], learned, second=False) | found[0]
        return found

    with jax.enable_x64(False):  # or a NumPy constant would widen the arithmetic and hide its overflows
        results = narrow(inputs, {name: np.float32(value) for name, value in learned.items()})
    # A function that computes in float32 whatever it is given has only that range.
    widest = inputs[0].astype(np.float64) if subject.epsilon > np.finfo(float).eps else _inputs(DTYPES[-1])
    for t, found in zip([*inputs, widest], [*results, subject.exact(widest)], strict=True):
        if fault := _in_dtype(subject, t, found, learned):
            return fault
    return None


def _inputs(dtype: np.dtype) -> np.ndarray:
    """Two runs from 0 outwards, the positive and the negative, joined end to end."""
    limits = jnp.finfo(dtype)
    largest = float(limits.max) / (1 if dtype == jnp.float16 else _HEADROOM)
    sizes = _SIZES[(_SIZES == 0) | ((float(limits.tiny) <= _SIZES) & (largest >= _SIZES))]
    return np.concatenate([sizes, 0 - sizes]).astype(dtype)


@np.errstate(all="ignore")
def _in_dtype(subject: Subject, inputs: np.ndarray, found: dict, learned: dict[str, float]) -> Fault | None:
    dtype, t = inputs.dtype, inputs.astype(np.float64)
    limits = jnp.finfo(dtype)
    wobble = 4 * float(limits.eps)
    around = t * np.array([[1], [1 - wobble], [1 + wobble], [1 + 0.3 * wobble]])
    exact = (subject.exact(around, learned) if learned else {}) | subject.exact(around, second=True)

    def out_of_reach(name: str) -> np.ndarray:
        """Where the true result is too large, or oscillates faster than the dtype's numbers are spaced."""
        size = np.abs(exact[name][0])
        unresolved = (np.ptp(exact[name], axis=0) > 0.05 * np.maximum(1, size)) & (np.abs(t) > 100)
        return _carried_outwards(unresolved | (size > min(_HUGE, float(limits.max) / 4)), np.isfinite(size))

    for name in sorted(found, key=lambda name: (*ORDERS, name).index(name)):
        result, truth = np.asarray(found[name], np.float64), exact[name][0]
        excused = out_of_reach(name) | out_of_reach("value") | out_of_reach("derivative")
        if name == ORDERS[2]:  # it may well be infinite at a kink, as for |x|^1.5
            excused |= (
                ~np.isfinite(truth)
                | (np.abs(t) > _SECOND_ORDER_REACH)
                | (np.abs(t) < 1 / _SECOND_ORDER_REACH)
            )
        wrong = ~np.isfinite(result)
        # An overflow can end in a finite number too, as in x/sqrt(1 + x*x). bfloat16 is too coarse to tell.
        if name == "value" and dtype != jnp.bfloat16:
            steepest = np.abs(exact["derivative"]).max(axis=0)
            rounding = np.ptp(exact[name], axis=0) + wobble * np.abs(t) * (0.5 + steepest)
            wrong |= np.abs(result - truth) > 0.1 * np.maximum(1, np.abs(truth)) + rounding
        if (wrong & ~excused).any():
            return _fault(subject, t, wrong & ~excused, f"the {dtype} {name}", result, truth)
    return None


def _carried_outwards(flags: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where float64 fails too, the verdict is that of the last point where it did not, counting from 0."""
    flags, known = (flags & known).reshape(2, -1), known.reshape(2, -1)
    last_known = np.maximum.accumulate(np.where(known, np.arange(known.shape[1]), 0), axis=1)
    return np.take_along_axis(flags, last_known, axis=1).ravel()


def _fault(
    subject: Subject, t: np.ndarray, wrong: np.ndarray, what: str, result: np.ndarray, truth: np.ndarray
) -> Fault:
    def explain(i: int) -> str:
        if np.isfinite(truth[i]):
            return f"{what} is {result[i]:g}, but float64 gives {truth[i]:g}"
        return f"{what} is {result[i]:g}"

    fault = subject.fault(t, wrong, explain)
    if "value" not in what and np.isnan(result[wrong]).all():
        hint = "Look for 0·∞ in the chain rule, from an overflow or from the unused branch of a `where`"
        return fault._replace(message=f"{fault.message}. {hint}")
    return fault
