"""Cosine neighbour search in memory linear in the rows: exact in blocks, or by a forest."""

import math

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float

from pda_jax.ops._linalg import forest
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.blocks import map_rows
from pda_jax.ops.graphs import Neighbors, nearest
from pda_jax.ops.kernels import cosine, linear
from pda_jax.ops.preprocessing import unit
from pda_jax.ops.pure import fixed_noise, pure

EXACT_PAIRS = 2**28  # Past this many, the forest is several times faster. No padding reaches it.
LEAF_ROWS = 512


@pure("count", "mesh")
def exact_search(
    queries: Float[Array, "m d"],
    keys: Float[Array, "n d"],
    count: int,
    mesh: Mesh | None = None,
    real: Mask | None = None,
) -> Neighbors:
    """Returns the `count` keys with the largest cosine to each query.

    A key that is not `real` has a cosine of minus infinity.
    """
    keys = unit(keys)
    block = max(1, min(1024, 2**23 // len(keys)))
    penalty = 0 if real is None else jnp.where(real, 0, -jnp.inf)
    return map_rows(
        lambda x: nearest(linear(unit(x), keys) + penalty, count), queries, mesh=mesh, block=block
    )


def _merge(old: Neighbors, new: Neighbors) -> Neighbors:
    """Returns the best of two lists, with no row twice."""
    index = jnp.hstack([old.index, new.index])
    repeated = jnp.tril(index[:, :, None] == index[:, None, :], -1).any(axis=2)
    similarity = jnp.where(repeated, -jnp.inf, jnp.hstack([old.similarity, new.similarity]))
    best = nearest(similarity, old.index.shape[1])
    return Neighbors(best.similarity, jnp.take_along_axis(index, best.index, axis=1))


@pure("count", "trees", "mesh")
def forest_search(
    x: Float[Array, "n d"], count: int, trees: int = 4, mesh: Mesh | None = None
) -> Neighbors:
    """Returns approximate neighbours of each row among all rows, itself included.

    Each tree cuts the rows into leaves of equal size, and a leaf is searched by one matmul.
    """
    count = min(count, len(x))
    depth = max(math.ceil(math.log2(len(x) / max(LEAF_ROWS, 4 * count))), 0)

    def within(rows: Array) -> Neighbors:
        found = nearest(cosine(x[rows], x[rows]), count)
        return Neighbors(found.similarity, rows[found.index])

    def plant(best: Neighbors, noise: Array) -> tuple[Neighbors, None]:
        leaves = forest.leaves(x, depth, noise, mesh)
        found = map_rows(jax.vmap(within), leaves, mesh=mesh, block=8)
        place = jnp.zeros(len(x), int).at[leaves.ravel()].max(jnp.arange(leaves.size))
        found = jax.tree.map(lambda a: a.reshape(-1, count)[place], found)
        return map_rows(_merge, best, found, mesh=mesh), None

    none = Neighbors(jnp.full((len(x), count), -jnp.inf), jnp.full((len(x), count), -1))
    return jax.lax.scan(plant, none, jnp.array(fixed_noise(trees, depth + 1, x.shape[1])))[0]


@pure("count", "first", "mesh")
def search(
    x: Float[Array, "n d"],
    count: int,
    first: int = 0,
    mesh: Mesh | None = None,
    real: Mask | None = None,
) -> Neighbors:
    """Returns the neighbours of rows `first` onward among all rows, exactly where that is quick.

    Indices count from `first`, so earlier rows are negative and `connect` leaves them out.
    """
    if (len(x) - first) * len(x) <= EXACT_PAIRS:
        found = exact_search(x[first:], x, count, mesh, real)
    else:
        found = jax.tree.map(lambda a: a[first:], forest_search(x, count, mesh=mesh))
    return Neighbors(found.similarity, found.index - first)
