"""A physics-informed network solves a damped oscillator: u″ + u′ + 25.25·u = 0, u(0) = 1, u′(0) = −1/2.

The loss holds second derivatives, taken in forward mode, so it needs a smooth activation. One seed and one
learning rate make this an example, not a ranking.
Run: python experiments/pinn.py [SPEC ...]
"""

import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

import activations_jax as aj

DAMPING, STIFFNESS, END = 1.0, 25.25, 2.0


def exact(t: jax.Array) -> jax.Array:
    return jnp.exp(-t / 2) * jnp.cos(5 * t)


class Solution(nn.Module):
    spec: str

    @nn.compact
    def __call__(self, t: jax.Array) -> jax.Array:
        hidden = t[None] - END / 2
        for _ in range(2):
            dense = nn.Dense(32, bias_init=nn.initializers.normal(1.0))
            hidden = aj.Layer(self.spec, forward_mode=True)(dense(hidden))
        return 1 - t / 2 + t**2 * nn.Dense(1)(hidden)[0]  # meets both initial conditions by construction


def solve(spec: str, steps: int = 3000) -> float:
    """Trains on the equation alone, and returns the largest error against the exact solution."""
    model = Solution(spec)
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, steps))

    def residual(params: dict, t: jax.Array) -> jax.Array:
        def u(t: jax.Array) -> jax.Array:
            return model.apply(params, t)

        return jax.jacfwd(jax.jacfwd(u))(t) + DAMPING * jax.jacfwd(u)(t) + STIFFNESS * u(t)

    def loss(params: dict) -> jax.Array:
        return jnp.mean(jax.vmap(residual, (None, 0))(params, jnp.linspace(0, END, 64)) ** 2)

    def step(carry: tuple, _: None) -> tuple:
        params, state = carry
        updates, state = optimizer.update(jax.grad(loss)(params), state)
        return (optax.apply_updates(params, updates), state), None

    params = jax.jit(model.init)(jax.random.key(0), jnp.zeros(()))
    (params, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), length=steps)
    t = jnp.linspace(0, END, 1000)
    return float(abs(jax.jit(jax.vmap(model.apply, (None, 0)))(params, t) - exact(t)).max())


if __name__ == "__main__":
    print(f"{'activation':20} largest error")
    for spec in sys.argv[1:] or ["tanh", "gcu", "sine", "relu"]:
        print(f"{spec:20} {solve(spec):.1e}")
