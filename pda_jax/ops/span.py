"""Working in the span of the rows, which is the smaller space if there are more columns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import kernels, tiles
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.pure import pure


class Span(NamedTuple):
    rows: Float[Array, "n n"]  # With the inner products of the given ones.
    factor: tiles.Factor  # The same, as tiles.
    jitter: Float[Array, ""]  # What each row's squared length has gained.


@pure(light=True)
def into_span(x: Float[Array, "n d"], real: Mask) -> Span:
    """Returns the rows in `n` columns: those of their Gram matrix's Cholesky factor."""
    gram = tiles.lower_tiles(kernels.linear, x, most=3)
    fixed, total = jax.lax.stop_gradient((gram, jnp.sum(x * x) + 1e-20))

    def too_small(jitter: Array) -> Array:
        return (jitter < total) & jnp.isnan(tiles.cholesky(fixed, jitter / 2)[-1][-1]).any()

    # The matrix is singular, and on sparse data its rounding errors add up instead of cancelling.
    least = 4 * jnp.finfo(x.dtype).eps * total / real.sum().astype(x.dtype) ** 0.5
    jitter = jax.lax.while_loop(too_small, lambda jitter: 4 * jitter, least)
    factor = tiles.cholesky(gram, jitter)
    return Span(tiles.dense(factor), factor, jitter)


@pure(light=True)
def from_span(
    projection: Float[Array, "n k"], x: Float[Array, "n d"], factor: tiles.Factor
) -> Float[Array, "d k"]:
    """Returns the projection of the original columns that equals this one of the span."""
    return (tiles.backward(factor, projection.T) @ x).T
