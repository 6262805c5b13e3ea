"""Do eager, compiled, batched, parallel and forward-mode calls all give the same values and gradients?"""

import functools
from collections.abc import Callable

import chex
import jax
import numpy as np

from activations_jax.analysis.analysis_device import analysis_devices
from activations_jax.analysis.check_subject import Fault, Subject, cotangent

Results = dict[str, np.ndarray]


class Transforms:
    """Each check compares one way of calling the function with a jitted call on each input in turn."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        # Not round numbers, where a compiler's rounding could tip a step the other way.
        t = np.linspace(-4.013, 4.207, 32 * len(analysis_devices())).round(3).reshape(32, -1).T
        self.t = t.reshape(-1, 8, 4) if subject.activation.elementwise else t[:, 19]
        self.inputs = np.array([subject.input_at(np.asarray(t)) for t in self.t])

    def jit(self) -> Fault | None:
        return self._compare(self._each(self._run), self._jitted, "without jit", "with it")

    def vmap(self) -> Fault | None:
        batched = jax.jit(jax.vmap(self._run))(self.inputs)
        fault = self._compare(batched, self._jitted, "under vmap", "without it")
        if fault or not self.subject.activation.elementwise:
            return fault
        alone = self.subject.exact(self.t)
        alone["derivative"] = alone["derivative"] * cotangent(self.inputs[0])
        fault = self._compare(self._jitted, alone, "in an array", "for that element alone")
        hint = (
            "Elements must not affect each other, and a backward rule must multiply by the incoming gradient"
        )
        return fault and fault._replace(message=f"{fault.message}. {hint}")

    def pmap(self) -> Fault | None:
        # pmap ignores the default device.
        parallel = jax.pmap(self._run, backend=analysis_devices()[0].platform)
        return self._compare(parallel(self.inputs), self._jitted, "under pmap", "without it")

    def forward_mode(self) -> Fault | None:
        activation = self.subject.activation

        @jax.jit
        def run(x: jax.Array) -> tuple[dict, dict]:
            y, push_forward = jax.linearize(activation.forward_mode, x)
            weights = cotangent(y)
            twin = {"value": y, "derivative": jax.linear_transpose(push_forward, x)(weights)[0]}
            return twin, {"derivative": activation.derivative(x) * weights} if activation.elementwise else {}

        twin, closed_form = self._each(run)
        return self._compare(twin, self._jitted, "from .forward_mode", "in reverse mode") or self._compare(
            closed_form, self._jitted, "from .derivative", "in reverse mode"
        )

    def _run(self, x: jax.Array) -> dict[str, jax.Array]:
        y, pull_back = jax.vjp(self.subject.function, x)
        if self.subject.activation.elementwise:
            chex.assert_equal_shape([x, y])
        return {"value": y, "derivative": pull_back(cotangent(y))[0]}

    def _each(self, run: Callable) -> chex.ArrayTree:
        return jax.tree.map(lambda *rows: np.stack(rows), *(run(x) for x in self.inputs))

    @functools.cached_property
    def _jitted(self) -> Results:
        return self._each(jax.jit(self._run))

    def _compare(self, found: Results, expected: Results, here: str, there: str) -> Fault | None:
        tolerance = self.subject.tolerance
        for name in ("value", "derivative"):
            if name not in found:
                continue
            ours, theirs = (
                np.reshape(np.asarray(side[name]), (self.t.size, -1)) for side in (found, expected)
            )
            try:
                chex.assert_trees_all_close(ours, theirs, rtol=tolerance, atol=tolerance)
            except AssertionError:
                differs = ~np.isclose(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
                rows = np.arange(self.t.size), differs.argmax(axis=1)
                what = "value" if name == "value" else "backward gradient"
                texts = [
                    f"the {what} is {a:g} {here}, but {b:g} {there}"
                    for a, b in zip(ours[rows], theirs[rows], strict=True)
                ]
                return self.subject.fault(self.t.ravel(), differs[rows], texts.__getitem__)
        return None
