"""Iterative solves that report how they ended."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pda_jax.ops import graphs
from pda_jax.ops.preprocessing import safe_divide
from pda_jax.ops.pure import Scalar, pure


class Solution(NamedTuple):
    value: Float[Array, "n c"]
    steps: Int[Array, ""]
    residual: Float[Array, ""]  # Relative to the right-hand side.
    converged: Bool[Array, ""]


def conjugate_gradients(
    operator: Callable[[Array], Array],
    rhs: Float[Array, "n c"],
    tolerance: Scalar = 1e-4,
    max_steps: int = 1000,
) -> Solution:
    """Solves `operator(x) = rhs` for a positive definite operator, all columns at once.

    Unlike JAX's own, each column takes its own steps, and convergence is reported.
    """
    value, status = jax.lax.custom_linear_solve(
        operator,
        rhs,
        lambda operator, rhs: _iterate(operator, rhs, tolerance, max_steps),
        symmetric=True,
        has_aux=True,
    )
    steps, residual = jax.lax.stop_gradient(status)
    return Solution(value, steps.astype(int), residual, residual <= tolerance)


def _iterate(
    operator: Callable[[Array], Array], rhs: Array, tolerance: Scalar, max_steps: int
) -> tuple[Array, tuple[Array, Array]]:
    State = tuple[Array, Array, Array, Array, Array]
    start = jnp.sum(rhs * rhs, axis=0)

    def error(squares: Array) -> Array:
        return jnp.sqrt(safe_divide(squares.sum(), start.sum()))

    def step(state: State) -> State:
        x, residual, direction, squares, steps = state
        image = operator(direction)
        length = safe_divide(squares, jnp.sum(direction * image, axis=0))
        residual -= length * image
        new = jnp.sum(residual * residual, axis=0)
        turned = residual + safe_divide(new, squares) * direction
        return x + length * direction, residual, turned, new, steps + 1

    x, _, _, squares, steps = jax.lax.while_loop(
        lambda state: (error(state[3]) > tolerance) & (state[4] < max_steps),
        step,
        (jnp.zeros_like(rhs), rhs, rhs, start, jnp.zeros((), rhs.dtype)),
    )
    return x, (steps, error(squares))


@pure()
def diffuse(
    laplacian: graphs.Graph, scores: Float[Array, "m c"], strength: Scalar, tolerance: Scalar = 1e-4
) -> Solution:
    """Smooths scores over a graph: `(I + strength L)⁻¹ scores`."""
    return conjugate_gradients(
        lambda x: x + strength * graphs.multiply(laplacian, x), scores, tolerance
    )
