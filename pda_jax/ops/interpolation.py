"""Carrying the scores of fitted rows over to their copies and to new rows."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.blocks import map_rows
from pda_jax.ops.graphs import Neighbors
from pda_jax.ops.preprocessing import unit_sum
from pda_jax.ops.pure import fixed_noise, pure
from pda_jax.ops.search import exact_search


@pure("count")
def interpolate(
    x: Float[Array, "k d"],
    anchors: Float[Array, "m d"],
    scores: Float[Array, "m c"],
    count: int = 8,
    real: Mask | None = None,
) -> Float[Array, "k c"]:
    """Averages the scores of each row's nearest anchors, as `weigh` does."""
    found = exact_search(*jax.lax.stop_gradient((x, anchors)), count, real=real)
    return map_rows(lambda x, found: weigh(x, anchors, scores, found), x, found)


@pure()
def weigh(
    x: Float[Array, "k d"],
    anchors: Float[Array, "m d"],
    scores: Float[Array, "m c"],
    found: Neighbors,
) -> Float[Array, "k c"]:
    """Averages the scores of the anchors found for each row, by distance to the power -4.

    So an anchor gets its own scores back (Shepard, 1968).
    """
    squares = jnp.square(x[:, None] - anchors[found.index]).sum(axis=2) + 1e-20
    squares = jnp.where(found.similarity > -jnp.inf, squares, jnp.inf)
    weights = unit_sum(jnp.square(squares.min(axis=1, keepdims=True) / squares))
    return jnp.einsum("kn,knc->kc", weights, scores[found.index])


@pure()
def average_duplicates(
    x: Float[Array, "m d"], scores: Float[Array, "m c"], real: Mask | None = None
) -> Float[Array, "m c"]:
    """Gives identical rows the same scores, which ties in a neighbour search can undo."""
    x = jax.lax.stop_gradient(x if real is None else jnp.where(real[:, None], x, jnp.nan))
    bits = jax.lax.bitcast_convert_type(x.astype(jnp.float32), jnp.uint32)
    salts = fixed_noise(2, x.shape[1]).astype("float32").view("uint32") | 1
    hashes = [jnp.sum((bits ^ (bits >> 15)) * salt, axis=1) for salt in salts]
    order = jnp.lexsort(hashes)
    starts = jnp.any(x[order] != x[jnp.roll(order, 1)], axis=1).at[0].set(False)
    group = jnp.zeros_like(order).at[order].set(jnp.cumsum(starts))
    sizes = jnp.bincount(group, length=len(x))
    return jnp.zeros_like(scores).at[group].add(scores)[group] / sizes[group, None]
