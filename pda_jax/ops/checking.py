"""Checked rows: what their labels say about the others, and which to check next.

A labelling's errors are taken for a Gaussian process over the target's graph.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.kernels import cosine
from pda_jax.ops.preprocessing import unit_sum
from pda_jax.ops.pure import Scalar, pure


class Checked(NamedTuple):
    rows: Int[Array, " k"]
    real: Mask


@pure(light=True)
def walk_kernel(walk: Float[Array, "m m"], steps: Scalar = 11.0) -> Float[Array, "m m"]:
    """Is near one for rows whose random walks, of `steps` steps on average, visit the same rows."""
    visits = jnp.linalg.inv((1 + 1 / steps) * jnp.eye(len(walk)) - walk)
    return cosine(visits, visits)


def doubt(chances: Float[Array, "m c"]) -> Float[Array, "m 1"]:
    """Returns the variance of each row's one-hot label."""
    return (1 - (chances**2).sum(axis=1, keepdims=True)).clip(0)


@pure(light=True)
def influence(
    kernel: Float[Array, "m m"], checked: Checked, common: Float[Array, "m 1"], noise: Scalar = 0.03
) -> Float[Array, "m k"]:
    """Returns the weight of each checked row's error in the error expected of every row.

    Beside the `kernel`, rows share one error wherever they lie, each as far as `common` says.
    """
    across = (kernel[checked.rows] + common[checked.rows] @ common.T) * checked.real[:, None]
    among = across[:, checked.rows] * checked.real + noise * jnp.eye(len(across))
    return jnp.linalg.solve(among, across).T


@pure(light=True)
def correct(
    chances: Float[Array, "m c"],
    kernel: Float[Array, "m m"],
    checked: Checked,
    answers: Float[Array, "k c"],
    power: Scalar = 1.5,
    caution: Scalar = 0.3,
) -> Float[Array, "m c"]:
    """Adds the expected errors to probabilities, given the checked rows' one-hot `answers`.

    The probabilities are raised to `power` meanwhile, and stay so where the answers tell much.
    A sure row moves less, by the power `caution` of its doubt.
    """
    weights = influence(kernel, checked, jnp.sqrt(doubt(chances)))
    sharp, rows = unit_sum(chances**power), checked.rows
    spread = (doubt(sharp) + 0.01) ** caution
    moved = sharp + spread * (weights @ ((answers - sharp[rows]) / spread[rows]))
    told = jnp.max(kernel[rows] * checked.real[:, None], axis=0)[:, None]
    return unit_sum(jnp.maximum(moved, sharp / 100) ** (1 / power + 0.7 * told))


@pure(light=True)
def regress(
    values: Float[Array, "m c"],
    kernel: Float[Array, "m m"],
    checked: Checked,
    answers: Float[Array, "k c"],
) -> Float[Array, "m c"]:
    """Adds the expected errors to any values. Those of the kernel itself are what is left of it."""
    weights = influence(kernel, checked, jnp.zeros((len(kernel), 1)))
    return values + weights @ (answers - values[checked.rows])


@pure()
def choose(
    covariance: Float[Array, "m m"],
    weights: Float[Array, " m"],
    allowed: Bool[Array, " m"],
    noise: Scalar = 0.1,
) -> tuple[Int[Array, ""], Float[Array, "m m"]]:
    """Returns the row whose label removes the most weighted variance, and what is left."""
    variance = covariance.diagonal() + noise
    row = jnp.where(allowed, weights @ covariance**2 / variance, -1).argmax()
    return row, covariance - jnp.outer(covariance[row], covariance[row] / variance[row])
