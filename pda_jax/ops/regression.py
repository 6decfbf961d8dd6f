"""Laplacian-regularised kernel regression: Eq. 12 of Li and Chen, whole and in two steps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import graphs, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops.kernels import linear
from pda_jax.ops.pure import Scalar, composed, pure


@pure()
def representer(
    kernel: Float[Array, "m N"], coefficients: Float[Array, "N c"]
) -> Float[Array, "m c"]:
    """Eq. 10: the scores of rows, from their kernel with the fitted rows."""
    return kernel @ coefficients


@pure()
def regression_system(
    kernel: Float[Array, "N N"],
    laplacian: Float[Array, "N N"],
    onehot: Float[Array, "n c"],
    ridge: Scalar,
    smoothness: Scalar,
) -> tuple[Float[Array, "N N"], Float[Array, "N c"]]:
    """Returns the two sides of `((V + smoothness L) K + ridge I) alpha = V Y`."""
    targets = padding.resized(onehot, len(kernel))
    penalty = jnp.diag(targets.any(axis=1)) + smoothness * laplacian
    return penalty @ kernel + ridge * jnp.eye(len(kernel)), targets


@pure()
def laplacian_regression(
    kernel: Float[Array, "N N"],
    laplacian: Float[Array, "N N"],
    onehot: Float[Array, "n c"],
    ridge: Scalar = 0.1,
    smoothness: Scalar = 5.0,
) -> Float[Array, "N c"]:
    """Eq. 12: the coefficients, for any Laplacian. The labels are those of the first rows.

    >>> laplacian_regression(jnp.eye(2), jnp.zeros((2, 2)), jnp.ones((1, 1)), ridge=1.0).tolist()
    [[0.5], [0.0]]
    """
    return jnp.linalg.solve(*regression_system(kernel, laplacian, onehot, ridge, smoothness))


class Reduced(NamedTuple):
    """The target's side of the problem, once the source is eliminated."""

    scores: Float[Array, "m c"]  # Kernel ridge regression's, with no graph.
    kernel: Float[Array, "m m"]  # The freedom that the source leaves to the target's scores.
    cross: tiles.Strip  # K_ts R⁻ᵀ
    labels: tiles.Strip  # Yᵀ R⁻ᵀ


@composed()
def kernel_ridge(factor: tiles.Factor, targets: Float[Array, "n c"]) -> Float[Array, "n c"]:
    """Eq. 5's coefficients `A⁻¹ Y`, given the factor of `A = K_ss + r I`."""
    labels = tiles.forward_strip(factor, tiles.strip(factor, targets.T))
    return padding.namespace().hstack(tiles.backward_strip(factor, labels)).T


@pure()
def _condition(scores: Array, kernel: Array, cross: Array, labels: Array) -> tuple[Array, Array]:
    return scores + linear(cross, labels), kernel - tiles.symmetric(linear, cross)


@composed()
def eliminate_source(
    factor: tiles.Factor,
    cross_kernel: Float[Array, "m n"] | tiles.Strip,
    target_kernel: Float[Array, "m m"],
    targets: Float[Array, "n c"],
) -> Reduced:
    """Returns `K_ts A⁻¹ Y` and `K_tt - K_ts A⁻¹ K_st`, given the factor of `A = K_ss + r I`."""
    cross = tiles.forward_strip(factor, tiles.strip(factor, cross_kernel))
    labels = tiles.forward_strip(factor, tiles.strip(factor, targets.T))
    scores = padding.namespace().zeros((len(target_kernel), targets.shape[1]), target_kernel.dtype)
    for part in zip(cross, labels, strict=True):
        scores, target_kernel = _condition(scores, target_kernel, *part)
    return Reduced(scores, target_kernel, cross, labels)


@pure()
def smooth(
    scores: Float[Array, "m c"],
    kernel: Float[Array, "m m"],
    laplacian: graphs.Graph,
    strength: Scalar,
) -> Float[Array, "m c"]:
    """Eq. 12 once the source is eliminated: the target's scores, `(I + strength K L)⁻¹ f₀`."""
    # Built transposed, which is the layout that LAPACK wants.
    system = jnp.eye(len(kernel)) + strength * graphs.multiply(laplacian, kernel)
    return jax.scipy.linalg.lu_solve(
        jax.scipy.linalg.lu_factor(system.T), scores.astype(system.dtype)
    )


@composed()
def source_coefficients(
    factor: tiles.Factor, reduced: Reduced, target_coefficients: Float[Array, "m c"]
) -> Float[Array, "n c"]:
    """Returns `A⁻¹ (Y - K_st alpha_t)`, which undoes the elimination."""
    arrays = padding.namespace()
    pull = arrays.asarray(target_coefficients).T
    parts = zip(reduced.labels, reduced.cross, strict=True)
    left = [tiles.subtract(labels, pull, cross, False) for labels, cross in parts]
    return arrays.hstack(tiles.backward_strip(factor, left)).T
