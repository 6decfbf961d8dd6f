"""What stays constant during DCDF's EM, in the form that makes a round cheap."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int

from pda_jax.ops import eigen, kernels, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, Mask, pad, place, resized
from pda_jax.ops.blocks import sum_rows
from pda_jax.ops.lowrank import spread_rows
from pda_jax.ops.pure import composed, pure, shared

STEP = 64  # A round's cost is cubic, so sizes are rounded finely.
Sample = tuple[Int[Array, " k"], Float[Array, " k"]]  # Rows, and how many each stands for.


class Problem(NamedTuple):
    """Both domains. Rows are centred, and in their own span if that is smaller."""

    source: Float[Array, "n e"]
    onehot: Float[Array, "n c"]
    target: Float[Array, "m e"]
    real: Mask  # Of the target's rows.
    variance: Float[Array, "e e"]  # XHXᵀ
    source_gram: Float[Array, "e e"]
    target_gram: Float[Array, "e e"]
    max_dim: Int[Array, ""]
    samples: tuple[Sample, Sample] | None  # The walk's nodes, if they are not all the rows.


@shared
def features(
    xs: Array, xt: Array, kernel: kernels.Kernel | None, landmarks: int | None
) -> tuple[Array, Array, Array | None]:
    """Returns both domains' rows of the kernel matrix and its basis, or the rows as they are."""
    if kernel is None:
        return xs, xt, None
    x = padding.namespace().concatenate([xs, xt])
    basis = x if landmarks is None else x[spread_rows(x, landmarks)[0]]
    rows = resized(_kernel(pad(x, STEP), pad(basis, STEP), kernel), len(x), len(basis))
    return *padding.namespace().split(rows, [len(xs)]), basis


@pure("kernel")
def _kernel(x: Array, basis: Array, kernel: kernels.Kernel) -> Array:
    return kernel(x, basis)


@pure()
def _centre(x: Array, real: Mask) -> tuple[Array, Array]:
    mean = x.sum(axis=0) / real.sum()
    return (x - mean) * real[:, None], mean


@pure(light=True)
def _span(x: Array, real: Mask) -> tuple[Array, tiles.Factor, Array]:
    """The rows of a Cholesky factor have the same inner products, in fewer columns."""
    gram = tiles.lower_tiles(kernels.linear, x, most=3)
    fixed, total = jax.lax.stop_gradient((gram, jnp.sum(x * x) + 1e-20))

    def too_small(jitter: Array) -> Array:
        return (jitter < total) & jnp.isnan(tiles.cholesky(fixed, jitter / 2)[-1][-1]).any()

    # The matrix is singular, and on sparse data its rounding errors add up instead of cancelling.
    least = 4 * jnp.finfo(x.dtype).eps * total / real.sum().astype(x.dtype) ** 0.5
    jitter = jax.lax.while_loop(too_small, lambda jitter: 4 * jitter, least)
    factor = tiles.cholesky(gram, jitter)
    return tiles.dense(factor), factor, jitter


@pure("mesh", light=True)
def _gram(x: Array, mesh: Mesh | None) -> Array:
    return sum_rows(tiles.gram, x, mesh=mesh, block=4096)


@pure(light=True)
def _variance(
    source_gram: Array, target_gram: Array, rank: int, jitter: Array
) -> tuple[Array, Array]:
    # Near full rank, the projection only whitens. Repeated or constant columns add no rank.
    variance = source_gram + target_gram
    measured = jnp.round(
        eigen.numerical_rank(variance - jnp.diag(jitter * (variance.diagonal() > 0)))
    )
    return variance, jnp.maximum(jnp.where(measured < rank / 2, measured, rank).astype(int) // 4, 1)


@composed("landmarks", "mesh")
@shared
def prepare(
    xs: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    xt: Float[Array, "m d"],
    landmarks: int | None = None,
    mesh: Mesh | None = None,
) -> tuple[Problem, Float[Array, " d"], tuple[Array, tiles.Factor] | None]:
    """Returns the problem, the rows' mean, and what `from_span` needs, if their span was used."""
    (n, width), m, arrays = xs.shape, len(xt), padding.namespace()
    x = pad(arrays.concatenate([xs, xt]), STEP, STEP if width >= n + m - 1 else 1)
    real, span, jitter = padding.real(n + m, len(x)), None, arrays.zeros((), x.dtype)
    x, mean = _centre(x, real)
    if n + m < width:
        rows, factor, jitter = _span(x, real)
        x, span = rows, (x, factor)
    x = arrays.asarray(x)
    source, target = place((pad(x[:n], STEP), pad(x[n : n + m], STEP)))
    grams = _gram(source, mesh), _gram(target, mesh)
    variance, max_dim = _variance(*grams, min(n + m - 1, width), jitter)

    samples = None
    if landmarks is not None:
        sources = max(2 * landmarks, onehot.shape[1])
        samples = spread_rows(xs, sources, onehot.argmax(axis=1)), spread_rows(xt, landmarks)
    labels, real = pad(onehot, STEP, CLASSES), padding.real(m, len(target))
    problem = Problem(source, labels, target, real, variance, *grams, max_dim, samples)
    return problem, resized(mean, width), span


@pure(light=True)
def from_span(projection: Array, x: Array, factor: tiles.Factor) -> Array:
    """Returns the projection of the original columns that equals this one of the span."""
    return (tiles.backward(factor, projection.T) @ x).T
