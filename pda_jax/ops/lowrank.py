"""Kernel regression in linear memory, with `K ≈ Φ Φᵀ + diag(own)`.

The diagonal restores what the landmarks miss of each row's own kernel value. Without it the
graph has too few degrees of freedom to act on, and accuracy falls by tens of points.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int

from pda_jax.ops import graphs, kernels, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops.blocks import map_rows, spans, sum_rows
from pda_jax.ops.choices import choose
from pda_jax.ops.pure import Scalar, composed, fixed_noise, pure
from pda_jax.ops.solvers import Solution, conjugate_gradients

JITTER = 1e-4  # Landmarks can repeat.


@composed("count")
def spread_rows(
    x: Float[Array, "n d"], count: int, groups: Int[Array, " n"] | None = None
) -> tuple[Int[Array, " k"], Float[Array, " k"]]:
    """Returns at most `count` rows that stand for all, and how many each stands for.

    They are evenly spaced along a fixed direction, so the choice does not depend on the rows'
    order. Groups, numbered from 0, get equal parts of the sample, so none is lost.
    """
    arrays = padding.namespace()
    if len(x) <= count:
        return arrays.arange(len(x)), arrays.ones(len(x), x.dtype)
    groups = arrays.zeros(len(x), int) if groups is None else arrays.asarray(groups)
    order = arrays.lexsort((arrays.asarray(x) @ fixed_noise(x.shape[1]).astype(x.dtype), groups))
    kinds = groups.max() + 1
    turn, group = arrays.divmod(arrays.arange(count), kinds)
    start, end = (arrays.searchsorted(groups[order], group, side) for side in ("left", "right"))
    weight = (end - start) / ((count - group + kinds - 1) // kinds)
    return order[start + ((turn + 0.5) * weight).astype(int)], weight.astype(x.dtype)


class LowRank(NamedTuple):
    """`regression.Reduced` with its kernel held as `Φ A⁻¹ Φᵀ + diag(own)`."""

    scores: Float[Array, "m c"]
    features: Float[Array, "m k"]  # Φ
    factor: tiles.Factor  # Of A.
    own: Float[Array, "m 1"]


@pure("kernel", "mesh")
def eliminate_source(
    x_source: Float[Array, "n d"],
    targets: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    landmarks: Float[Array, "k d"],
    ridge: Scalar,
    kernel: str | kernels.Kernel = "rbf",
    width: Scalar = 1.0,
    mesh: Mesh | None = None,
) -> LowRank:
    """Streams over the source once, and keeps only the target's features."""
    similarity = kernels.with_width(choose(kernel, kernels.KERNELS, "kernel"), width)
    core = similarity(landmarks, landmarks)
    root = tiles.cholesky([[core]], JITTER * core.diagonal().mean())
    whitener = tiles.forward(root, jnp.eye(len(core)))

    def lift(x: Array) -> tuple[Array, Array]:
        near = similarity(x, landmarks)  # The whitener is triangular, so its zeros are skipped.
        features = jnp.hstack(
            [near[:, : s.stop] @ whitener[: s.stop, s] for s in spans(len(core), 4)]
        )
        diagonal = jax.vmap(similarity)(x[:, None], x[:, None])[:, 0]
        return features, jnp.maximum(diagonal - jnp.sum(features**2, axis=1, keepdims=True), 0)

    def moments(x: Array, y: Array, real: Array) -> tuple[Array, Array]:
        features, own = lift(x)
        scale = real * jax.lax.rsqrt(own + ridge)
        return tiles.gram(scale * features), (scale * y).T @ (scale * features)

    real = jnp.ones((len(x_source), 1))
    precision, pull = sum_rows(moments, x_source, targets, real, mesh=mesh)
    factor = tiles.cholesky([[precision]], 1.0)
    features, own = map_rows(lift, x_target, mesh=mesh)
    scores = kernels.linear(features, tiles.solve(factor, pull))
    return LowRank(scores, features, factor, own)


@pure("mesh")
def smooth(
    reduced: LowRank,
    laplacian: graphs.Graph,
    strength: Scalar,
    tolerance: Scalar = 1e-3,
    mesh: Mesh | None = None,
) -> Solution:
    """Returns the target's scores, `(I + strength K L)⁻¹ f₀`, by conjugate gradients.

    With `K = B Bᵀ` and `f = f₀ + B v`, the system `(I + strength Bᵀ L B) v = -strength Bᵀ L f₀`
    is positive definite, and its condition does not grow with the rows.
    """
    features, own = reduced.features, reduced.own
    root = jnp.sqrt(jnp.where(own > 0, own, 1)) * (own > 0)  # With a finite gradient at zero.
    rank = features.shape[1]
    # Jacobi's scaling, but only of rows with very many edges, which can double the steps.
    stiffness = jax.lax.stop_gradient(1 + strength * own * laplacian.diagonal[:, None])
    damping = jnp.sqrt(jnp.minimum(2 * stiffness.mean() / stiffness, 1))
    scale = jnp.vstack([jnp.ones((rank, 1), own.dtype), damping])

    def expand(v: Array) -> Array:
        shared = kernels.linear(features, tiles.backward(reduced.factor, v[:rank].T))
        return shared + root * v[rank:]

    def gradient(scores: Array) -> Array:
        pull = strength * graphs.multiply(laplacian, scores)
        # As one product, XLA would copy the features at every step.
        shared = sum_rows(lambda a, b: a.T @ b, pull, features, mesh=mesh)
        return jnp.vstack([tiles.forward(reduced.factor, shared).T, root * pull])

    def system(u: Array) -> Array:
        return scale * (scale * u + gradient(expand(scale * u)))

    solution = conjugate_gradients(system, -scale * gradient(reduced.scores), tolerance)
    return solution._replace(value=reduced.scores + expand(scale * solution.value))
