"""The leading eigenvectors of `A v = value B v`, for symmetric `A` and positive definite `B`."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import tiles
from pda_jax.ops._linalg import lanczos
from pda_jax.ops._linalg.lanczos import Eigenpairs
from pda_jax.ops.kernels import linear
from pda_jax.ops.pure import Scalar, fixed_noise, pure

TOLERANCE = 1e-2


def _directly(a: Array, factor: tiles.Factor, count: int) -> Eigenpairs:
    values, vectors = lanczos.leading(tiles.forward(factor, tiles.forward(factor, a).T), count)
    return Eigenpairs(values, tiles.backward(factor, vectors), jnp.zeros((), values.dtype))


@jax.custom_jvp
def _solve(a: Array, b: Array, start: Array, wanted: Array, tolerance: Scalar) -> Eigenpairs:
    count, size = start.shape
    factor = tiles.cholesky(tiles.split(b))
    if size <= max(4 * count, 512):
        return _directly(a, factor, count)
    pairs = lanczos.krylov(
        lambda rows: tiles.forward(factor, linear(tiles.backward(factor, rows), a)),
        tiles.forward(factor, linear(start, b)),
        wanted,
        tolerance,
    )
    return pairs._replace(vectors=tiles.backward(factor, pairs.vectors))


@_solve.defjvp
def _perturb(primals: tuple, tangents: tuple) -> tuple[Eigenpairs, Eigenpairs]:
    """First-order perturbation. JAX's own is NaN if any two eigenvalues at all are equal."""
    pairs, (da, db) = _solve(*primals), tangents[:2]
    every = _directly(primals[0], tiles.cholesky([[primals[1]]]), len(primals[0]))
    stretch = pairs.vectors @ db
    push = pairs.vectors @ da - pairs.values[:, None] * stretch
    gaps = every.values[: len(push), None] - every.values
    apart = jnp.abs(gaps) > 1e-6 * jnp.abs(pairs.values[:, None]) + 1e-12
    turn = (linear(push, every.vectors) * apart / jnp.where(apart, gaps, 1)) @ every.vectors
    shrink = jnp.sum(stretch * pairs.vectors, axis=1, keepdims=True) / 2 * pairs.vectors
    return pairs, Eigenpairs(
        jnp.sum(push * pairs.vectors, axis=1), turn - shrink, jnp.zeros_like(pairs.residual)
    )


@pure()
def generalized_eigh(
    a: Float[Array, "d d"],
    b: Float[Array, "d d"],
    start: Float[Array, "k d"],
    wanted: Array | int | None = None,
    tolerance: Scalar = TOLERANCE,
) -> Eigenpairs:
    """Returns as many leading pairs as `start` has rows.

    A small problem is solved directly. A large one iterates from `start`, which may be random
    or the answer to a nearby problem, until the first `wanted` pairs are within `tolerance`.
    Spare rows beyond those speed it up.

    >>> pairs = generalized_eigh(jnp.diag(jnp.array([1.0, 8.0])), 4 * jnp.eye(2), jnp.ones((1, 2)))
    >>> pairs.values.tolist(), abs(pairs.vectors).tolist()
    ([2.0], [[0.0, 0.5]])
    """
    return _solve(a, b, start, jnp.array(len(start) if wanted is None else wanted), tolerance)


@pure(light=True)
def projection(
    loss: Float[Array, "d d"],
    variance: Float[Array, "d d"],
    ridge: Scalar,
    dim: Array | int,
    start: Float[Array, "k d"],
) -> tuple[Float[Array, "d k"], Eigenpairs]:
    """Eq. 9 of Jing, Shao and Ding: the `A` of least loss with `Aᵀ variance A = I`.

    Its columns after `dim` are zero. The pairs are a `start` for the next round.
    """
    # The smallest eigenvalues of Eq. 9 are the largest here, where the loss is the definite side.
    pairs = generalized_eigh(variance, loss + ridge * jnp.eye(len(loss)), start, dim)
    scale = jax.lax.rsqrt(jnp.maximum(pairs.values, 1e-12)) * (jnp.arange(len(start)) < dim)
    return pairs.vectors.T * scale, pairs


@pure(light=True)
def numerical_rank(matrix: Float[Array, "d d"]) -> Float[Array, ""]:
    """Estimates how many eigenvalues of a Gram matrix stand above its rounding error."""
    noise = 4 * jnp.finfo(matrix.dtype).eps * jnp.trace(matrix) + jnp.finfo(matrix.dtype).tiny
    factor = tiles.cholesky([[matrix]], noise)
    probes = jnp.sign(fixed_noise(len(matrix), 64).T)
    return len(matrix) - noise * jnp.sum(tiles.forward(factor, probes) ** 2) / len(probes)
