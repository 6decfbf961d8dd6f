"""DCDF's three losses as d-by-d matrices `X M Xᵀ`, without any n-by-n `M`.

Each is a Gram matrix minus terms of rank C. Centre the rows first: it changes none of them,
and in float32 it keeps the subtraction accurate.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pda_jax.ops import tiles
from pda_jax.ops.preprocessing import safe_divide
from pda_jax.ops.pure import Scalar, pure


class Moments(NamedTuple):
    """All that the losses need of one domain's rows `X` and hard or soft labels `Y`."""

    gram: Float[Array, "d d"]  # XᵀX
    sums: Float[Array, "c d"]  # YᵀX
    overlap: Float[Array, "c c"]  # YᵀY


@pure()
def moments(
    x: Float[Array, "n d"], labels: Float[Array, "n c"], gram: Float[Array, "d d"] | None = None
) -> Moments:
    """Returns the moments of the rows that have a label. Pass their `gram` if it is known."""
    if gram is None:
        gram = tiles.gram(x * labels.any(axis=1, keepdims=True))
    return Moments(gram, labels.T @ x, labels.T @ labels)


@pure()
def without_rows(
    gram: Float[Array, "d d"], x: Float[Array, "n d"], dropped: Bool[Array, " n"]
) -> Float[Array, "d d"]:
    """Takes rows out of a Gram matrix, at a cost that follows their number."""
    block = min(256, len(x))
    index = jnp.nonzero(dropped, size=len(x) + -len(x) % block, fill_value=len(x))[0]

    def subtract(gram: Array, chosen: Array) -> Array:
        rows = x.at[chosen].get(mode="fill", fill_value=0)
        return gram - rows.T @ rows

    def visit(gram: Array, chosen: Array) -> tuple[Array, None]:
        return jax.lax.cond(chosen[0] < len(x), subtract, lambda same, _: same, gram, chosen), None

    return jax.lax.scan(visit, gram, index.reshape(-1, block))[0]


@pure()
def marginal_scatter(source: Moments, target: Moments) -> Float[Array, "d d"]:
    """Eqs. 1 and 2: the gap between the means of the target and of the source's kept classes."""
    gap = jnp.subtract(*(m.sums.sum(axis=0) / m.overlap.sum() for m in (source, target)))
    return jnp.outer(gap, gap)


@pure()
def center_scatter(source: Moments, target: Moments) -> Float[Array, "d d"]:
    """Eqs. 3 and 4: target rows around the source's class centres, mixed by their soft labels."""
    centres = safe_divide(source.sums, source.overlap.diagonal()[:, None])
    pull = target.sums - target.overlap @ centres / 2
    return target.gram - jnp.vstack([centres, pull]).T @ jnp.vstack([pull, centres])


@pure()
def cluster_scatter(source: Moments, target: Moments) -> Float[Array, "d d"]:
    """Eqs. 5 and 6: the rows of both domains around their shared class centres."""
    sums, overlap = source.sums + target.sums, source.overlap + target.overlap
    factor = tiles.cholesky([[overlap + jnp.diag(overlap.diagonal() == 0)]])
    whitened = tiles.forward(factor, sums.T)
    return source.gram + target.gram - whitened @ whitened.T


@pure()
def total_scatter(
    source: Moments,
    target: Moments,
    alpha_0: Scalar = 1.0,
    alpha_p: Scalar = 1.0,
    alpha_c: Scalar = 1.0,
) -> Float[Array, "d d"]:
    """Eq. 7's `X M_all Xᵀ`: the weighted sum of the three losses."""
    return (
        alpha_0 * marginal_scatter(source, target)
        + alpha_p * center_scatter(source, target)
        + alpha_c * cluster_scatter(source, target)
    )
