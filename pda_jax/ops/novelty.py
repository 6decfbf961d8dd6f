"""Which target rows are of no source class.

Distance to the source says little where the whole domain has moved. More telling is that the
source's rows, asked for their nearest target rows, seldom name those of a new class.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import metric
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.kernels import linear
from pda_jax.ops.preprocessing import safe_divide, unit_sum
from pda_jax.ops.pure import Scalar, pure

SWEEPS = 25


@pure()
def centred(x: Float[Array, "n k"], centre: Array, weights: Array, dims: Scalar) -> tuple:
    """Returns the rows on a sphere around `centre`, and its height: `metric.sphere`'s scale."""
    height = jnp.sqrt(8 * weights @ jnp.sum((x - centre) ** 2, axis=1) / dims + 1e-20)
    return metric.sphere(x - centre, height), height


@pure()
def signs(
    source: Float[Array, "n k"],
    classes: Float[Array, "n c"],
    source_shares: Float[Array, " c"],
    within: Float[Array, "k k"],
    target: Float[Array, "m k"],
    real: Mask,
    walk: Float[Array, "m m"],
    chances: Float[Array, "m c"],
    dims: Scalar,
) -> Float[Array, "m 4"]:
    """Returns each target row's signs of being known, in one view.

    They are the claims on it by its own class if nothing has moved, and by all classes if the
    domain has; the logarithm of its distance to the source; and that over its neighbours'.
    The columns of `classes` average the source's rows of each class, and `within` is their
    covariance.
    """
    soft, even = chances * real[:, None], unit_sum(real.astype(target.dtype))
    shares, exists = unit_sum(soft.sum(axis=0)), source_shares > 0
    residual = (target - walk @ target) * real[:, None]
    # No labels shape this metric: a fit would have learnt to hide a new class among the others.
    covariance = sum(
        weight * safe_divide(part, jnp.trace(part))
        for weight, part in ((1, within), (2, residual.T @ residual))
    )
    whitener = metric.whitener(covariance, 0.5, dims=dims)
    source, target, residual = source @ whitener, target @ whitener, residual @ whitener
    voters = unit_sum(classes.sum(axis=1))

    def compare(source_centre: Array, target_centre: Array) -> tuple[Array, Array, Array]:
        places, height = centred(target, target_centre, even, dims)
        cosines = linear(centred(source, source_centre, voters, dims)[0], places)
        distances = jnp.maximum(1 - cosines, 1e-6)
        nearest = jnp.min(distances, axis=1, where=real, initial=2, keepdims=True)
        claims = unit_sum(jnp.clip(nearest / distances, 1e-3, 1) ** 8 * real)
        closest = jnp.min(distances, axis=0, where=voters[:, None] > 0, initial=2)
        local = metric.sphere(target - residual - target_centre, height)
        spacing = jnp.sum((places - local) ** 2, axis=1) + closest / 100
        return (classes.T @ claims).T * real.sum(), jnp.log(closest), jnp.log(closest / spacing)

    means = classes.T @ source
    origin = unit_sum(exists.astype(source.dtype)) @ means
    still, distance, _ = compare(origin, origin)
    moved, _, gap = compare(shares @ means, even @ target)
    everyone = moved @ unit_sum((shares + 0.01) ** 0.4 * source_shares)
    return jnp.stack([jnp.sum(still * soft, axis=1), everyone, distance, gap], axis=1)


def _evidence(found: Array, chances: Array, walk: Array, real: Mask) -> Float[Array, "5 m"]:
    """Smooths the signs, then the confidence, over the graph, and averages the views."""
    seeds = jnp.hstack([*found, chances.max(axis=1, keepdims=True)]) * real[:, None]
    smooth = jax.lax.fori_loop(0, SWEEPS, lambda _, x: 0.95 * (walk @ x) + 0.05 * seeds, seeds)
    views = smooth[:, :-1].reshape(len(real), -1, 4)
    views = jnp.concatenate([-jnp.log(views[..., :2] + 0.05), views[..., 2:]], axis=2)
    return jnp.vstack([views.mean(axis=1).T, smooth[:, -1]])


@pure()
def estimate(
    found: Float[Array, "v m 4"],
    chances: Float[Array, "m c"],
    classes: Scalar,
    walk: Float[Array, "m m"],
    real: Mask,
) -> Float[Array, " m"]:
    """Returns the chance that each row is new, from its `signs` in every view.

    This is a logistic regression, fitted as docs/knowledge.md describes. Each sign counts
    relative to the other rows', so a target that is new as a whole is not noticed.
    """
    even, evidence = unit_sum(real.astype(walk.dtype)), _evidence(found, chances, walk, real)
    lead = evidence - (evidence @ even)[:, None]
    spread = jnp.sqrt(lead**2 @ even)
    _, unclaimed, distance, gap, _ = lead / (spread[:, None] + 0.05)
    usual = jnp.sort(jnp.where(real, evidence[0], jnp.inf))[real.sum() // 5]
    shares = even @ unit_sum(chances**2)
    logits = 0.98 * (evidence[0] - usual) + 0.67 * unclaimed + 0.41 * distance + 0.38 * gap
    logits += 0.52 * jnp.log(spread[4] + 0.02) - 3.24 * lead[4] - 0.23
    # A target that spreads over many of the source's classes more often goes beyond them.
    logits -= 0.68 * jnp.log(jnp.maximum(shares @ shares, 1 / 32))
    return jax.nn.sigmoid(logits - 1.05 * jnp.log(jnp.clip(classes, 3, 32)))
