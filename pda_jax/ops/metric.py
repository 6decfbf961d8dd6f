"""Maps to a space in which cosines compare classes, whatever the columns' units."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pda_jax.ops import tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops.preprocessing import safe_divide, unit, unit_sum
from pda_jax.ops.pure import Scalar, composed, fixed_noise, pure


@pure()
def square_root(x: Float[Array, "n d"], enabled: Bool[Array, ""] | bool) -> Float[Array, "n d"]:
    """Evens out counts and rectified activations, whose spread grows with their size."""
    return jnp.where(enabled, jnp.sqrt(jnp.where(x > 0, x, 1)) * (x > 0), x)


@pure(light=True)
def _gather(total: Array, rows: Array, weights: Array) -> Array:
    return total + weights.T @ rows


@pure(light=True)
def _orthonormal(basis: Array) -> Array:
    return jnp.linalg.qr(basis.T)[0]


@pure(light=True)
def _project(rows: Array, basis: Array) -> Array:
    return rows @ basis


@composed()
def leading_subspace(
    blocks: list[Float[Array, "b d"]], weights: list[Float[Array, "b k"]]
) -> tuple[Float[Array, "d k"], list[Float[Array, "b k"]]]:
    """Returns a basis of about the leading components of some blocks of rows, and each in it.

    Three rounds of subspace iteration start from the rows' sums under these random `weights`.
    """
    shape = weights[0].shape[1], blocks[0].shape[1]
    for _ in range(3):
        total = padding.namespace().zeros(shape, blocks[0].dtype)
        for rows, each in zip(blocks, weights, strict=True):
            total = _gather(total, rows, each)
        basis = _orthonormal(total)
        weights = [_project(rows, basis) for rows in blocks]
    return basis, weights


@pure("dim")
def principal_components(
    x: Float[Array, "n d"], dim: int
) -> tuple[Float[Array, " d"], Float[Array, "d k"], Float[Array, "n k"]]:
    """Returns `mean`, `projection` and `(x - mean) @ projection`, with at most `dim` columns.

    Each column is first scaled by `E|x| / E x²`. Like one over its deviation that removes its
    unit, but it does not blow up a column that is nearly always zero.
    """
    low, high = x.min(axis=0), x.max(axis=0)
    x = safe_divide(x - low, high - low)
    mean = x.mean(axis=0)
    x -= mean
    gain = safe_divide(jnp.abs(x).mean(axis=0), jnp.square(x).mean(axis=0))
    x, basis = x * gain, jnp.eye(width := x.shape[1])
    if width > dim:
        basis = leading_subspace([x], [x @ fixed_noise(width, dim)])[0]
    return low + mean * (high - low), safe_divide(gain, high - low)[:, None] * basis, x @ basis


@pure()
def within_class(x: Float[Array, "n d"], labels: Float[Array, "n c"]) -> Float[Array, "d d"]:
    """Returns the covariance of the rows around their class means. Labels may be soft."""
    return tiles.gram(x - labels @ (unit_sum(labels.T) @ x)) / len(x)


@pure()
def whitener(
    covariance: Float[Array, "d d"],
    shrinkage: Scalar,
    extra: Array | float = 0.0,
    dims: Scalar | None = None,
) -> Float[Array, "d d"]:
    """Returns `W` such that `x @ W` is white under the shrunk covariance, up to a factor.

    The covariance is first scaled to a mean variance of one over its `dims` real dimensions, and
    `extra` is added to that.
    """
    scaled = safe_divide(
        covariance, jnp.trace(covariance) / (len(covariance) if dims is None else dims)
    )
    return tiles.forward(tiles.cholesky([[scaled + extra]], shrinkage), jnp.eye(len(covariance)))


@pure()
def sphere(x: Float[Array, "n d"], height: Scalar) -> Float[Array, "n d+1"]:
    """Appends a constant column and scales to unit rows, so that cosines also see the radius."""
    return unit(jnp.hstack([x, jnp.full((len(x), 1), height)]))
