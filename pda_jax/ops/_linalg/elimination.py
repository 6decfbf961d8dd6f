"""An absorbing walk, solved without any subtraction (Grassmann, Taksar and Heyman, 1985)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops.preprocessing import unit_sum

BLOCK = 64


def bottlenecks(log_within: Array, log_exit: Array) -> Array:
    """Returns the weakest edge on each node's best path to an exit."""

    def relax(state: tuple[Array, Array]) -> tuple[Array, Array]:
        old = state[0]
        new = jnp.maximum(old, jnp.minimum(log_within, old[:, None]).max(axis=0))
        return new, jnp.any(new > old)

    return jax.lax.while_loop(lambda state: state[1], relax, (log_exit, jnp.array(True)))[0]


def _leave_block(within: Array, outward: Array) -> Array:
    """Returns, for each node of a block, the chance of leaving the block from each node."""
    size = len(within)

    def eliminate(i: Array, weights: Array) -> Array:
        row = unit_sum(weights[i] * (jnp.arange(2 * size) > i))
        return jnp.where(
            jnp.arange(size)[:, None] == i, row, weights + jnp.outer(weights[:, i], row)
        )

    return jax.lax.fori_loop(0, size, eliminate, jnp.hstack([within, jnp.diag(outward)]))[:, size:]


def exit_chances(within: Float[Array, "m m"], exits: Float[Array, "m c"]) -> Float[Array, "m c"]:
    """Returns each node's chance of leaving by each exit, eliminating a block at a time."""
    nodes = len(within)
    blocks = -(-nodes // BLOCK)
    size = -(-nodes // blocks)
    spare = blocks * size - nodes
    weights = jnp.hstack([jnp.pad(within, ((0, 0), (0, spare))), exits])
    weights = jnp.pad(weights, ((0, spare), (0, 0)))

    def eliminate(i: Array, weights: Array) -> Array:
        rows = jax.lax.dynamic_slice_in_dim(weights, i * size, size, axis=0)
        inner = jax.lax.dynamic_slice_in_dim(rows, i * size, size, axis=1)
        rows *= jnp.arange(weights.shape[1]) >= (i + 1) * size  # Earlier columns are spent.
        rows = _leave_block(inner, rows.sum(axis=1)) @ unit_sum(rows)
        inward = jax.lax.dynamic_slice_in_dim(weights, i * size, size, axis=1)
        return jax.lax.dynamic_update_slice(weights + inward @ rows, rows, (i * size, 0))

    return unit_sum(jax.lax.fori_loop(0, blocks, eliminate, weights)[:nodes, blocks * size :])
