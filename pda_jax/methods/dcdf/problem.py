"""What stays constant during DCDF's EM, in the form that makes a round cheap."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int

from pda_jax.ops import eigen, kernels, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, Mask, pad, place, resized
from pda_jax.ops.blocks import sum_rows
from pda_jax.ops.lowrank import spread_rows
from pda_jax.ops.pure import composed, pure, shared
from pda_jax.ops.span import into_span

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
        rows, factor, jitter = into_span(x, real)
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
