"""A tree that gathers near rows in leaves of equal size."""

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Int

from pda_jax.ops.blocks import map_rows

SPLIT_SAMPLE = 64


def leaves(x: Array, depth: int, noise: Array, mesh: Mesh | None) -> Int[Array, "leaves rows"]:
    """Halves the rows `depth` times, each node along a random direction of large variance."""
    x = jax.lax.stop_gradient(x)
    # Starting from a sort makes the tree independent of the order that the rows came in.
    order = jnp.argsort(jnp.sum(x * noise[depth], axis=1))
    nodes = jnp.resize(order, -(-len(x) // 2**depth) * 2**depth)[None]
    for level in range(depth):
        count, size = nodes.shape
        sample = x[nodes[:, :: max(size // SPLIT_SAMPLE, 1)]]
        sample -= sample.mean(axis=1, keepdims=True)
        direction = jnp.tile(noise[level], (count, 1))
        for _ in range(2):
            heights = jnp.einsum("nsd,nd->ns", sample, direction)
            direction = jnp.einsum("nsd,ns->nd", sample, heights)
        heights = map_rows(
            lambda row, node, direction=direction: jnp.sum(x[row] * direction[node], axis=1),
            nodes.ravel(),
            jnp.arange(nodes.size) // size,
            mesh=mesh,
        )
        nodes = jax.lax.sort_key_val(heights.reshape(count, size), nodes)[1].reshape(2 * count, -1)
    return nodes
