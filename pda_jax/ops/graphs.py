"""Nearest-neighbour graphs and their Laplacians, held as index and weight arrays."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pda_jax.ops._linalg.top_k import top_k
from pda_jax.ops.choices import choose
from pda_jax.ops.kernels import cosine
from pda_jax.ops.pure import pure


class Neighbors(NamedTuple):
    """Each row's most similar rows, best first."""

    similarity: Float[Array, "m k"]
    index: Int[Array, "m k"]  # type: ignore[assignment]


class Graph(NamedTuple):
    """A symmetric matrix `diag(diagonal) + A + Aᵀ`, where `A[i, index[i]] = weight[i]`."""

    index: Int[Array, "m k"]  # type: ignore[assignment]
    weight: Float[Array, "m k"]
    diagonal: Float[Array, " m"]


class Edges(NamedTuple):
    """What a graph rule sees: each row's neighbours, and which ends of those edges are targets."""

    similarity: Float[Array, "m k"]
    index: Int[Array, "m k"]  # type: ignore[assignment]
    from_target: Bool[Array, "m 1"]
    to_target: Bool[Array, "m k"]


Rule = Callable[[Edges], Bool[Array, "m k"]]  # Says which edges stay.
Laplacian = Callable[[Graph], Graph]


def target_edges(edges: Edges) -> Bool[Array, "m k"]:
    """Eq. 7 of Li and Chen, their T: the edges within the target."""
    return edges.from_target & edges.to_target


def domain_edges(edges: Edges) -> Bool[Array, "m k"]:
    """Their ST: the edges within either domain."""
    return edges.from_target == edges.to_target


def all_edges(edges: Edges) -> Bool[Array, "m k"]:
    """Their CST: every edge."""
    return jnp.ones_like(edges.to_target)


RULES: dict[str, Rule | None] = {
    "target": target_edges,
    "domains": domain_edges,
    "all": all_edges,
    "none": None,
}


@pure("count")
def nearest(similarity: Float[Array, "m n"], count: int) -> Neighbors:
    """Returns the `count` largest entries of each row, or all if there are fewer."""
    return Neighbors(*top_k(similarity, min(count, similarity.shape[1])))


@pure()
def connect(neighbors: Neighbors, keep: Bool[Array, "#m #k"] | bool = True) -> Graph:
    """Eq. 6 of Li and Chen: joins two rows if either lists the other, by their similarity or 0.

    Entries with a negative index, or outside `keep`, make no edge. Masking the later columns
    gives the graph of fewer neighbours, which is how their number can be vmapped.
    """
    own = jnp.arange(len(neighbors.index))[:, None]
    listed = jnp.where(keep, neighbors.index, -1)
    index = jnp.where(listed >= 0, listed, own)
    mutual = jnp.any(listed[index] == own[:, :, None], axis=2)
    weight = jnp.maximum(neighbors.similarity, 0) * (listed >= 0) * jnp.where(mutual, 0.5, 1)
    return Graph(index, weight, jnp.zeros(len(index)))


@pure("neighbors")
def knn_graph(x: Float[Array, "m d"], neighbors: int = 10) -> Graph:
    """Returns the cosine graph that joins each row to itself and to `neighbors` others.

    >>> x = jnp.array([[1.0, 0.0], [2.0, 0.0], [0.0, 1.0], [0.0, 2.0]])
    >>> dense(knn_graph(x, neighbors=1))[0].tolist()
    [1.0, 1.0, 0.0, 0.0]
    """
    return connect(nearest(cosine(x, x), neighbors + 1))


@pure()
def multiply(graph: Graph, values: Float[Array, "m c"]) -> Float[Array, "m c"]:
    """Returns `dense(graph) @ values`, in time and memory linear in the rows."""

    def add(total: Array, edges: tuple[Array, Array]) -> tuple[Array, None]:
        index, weight = edges[0], edges[1][:, None]
        return (total + weight * values[index]).at[index].add(weight * values), None

    return jax.lax.scan(add, graph.diagonal[:, None] * values, (graph.index.T, graph.weight.T))[0]


@pure()
def dense(graph: Graph) -> Float[Array, "m m"]:
    """Returns the graph as a matrix."""
    own = jnp.arange(len(graph.index))[:, None]
    matrix = jnp.diag(graph.diagonal).at[own, graph.index].add(graph.weight)
    return matrix.at[graph.index, own].add(graph.weight)


@pure()
def degrees(graph: Graph) -> Float[Array, " m"]:
    """Returns the sum of each row's weights."""
    return (graph.diagonal + graph.weight.sum(axis=1)).at[graph.index].add(graph.weight)


@pure()
def unnormalized_laplacian(graph: Graph) -> Graph:
    """Eq. 8 of Li and Chen: `D - G`."""
    return Graph(graph.index, -graph.weight, degrees(graph) - graph.diagonal)


@pure()
def normalized_laplacian(graph: Graph) -> Graph:
    """Returns `I - D^-½ G D^-½`, as their code has it. A row with no edges keeps its one."""
    degree = degrees(graph)
    scale = jax.lax.rsqrt(jnp.where(degree > 0, degree, 1))
    weight = scale[:, None] * graph.weight * scale[graph.index]
    return Graph(graph.index, -weight, 1 - graph.diagonal * scale**2)


@pure()
def scaled_laplacian(graph: Graph) -> Graph:
    """Returns `D - G` over the mean degree: the normalised one's size, but zero for constants."""
    degree, laplacian = degrees(graph), unnormalized_laplacian(graph)
    scale = jnp.sum(degree > 0) / jnp.maximum(degree.sum(), 1e-9)
    return Graph(graph.index, scale * laplacian.weight, scale * laplacian.diagonal)


def default_laplacian(graph: Graph) -> Graph:
    """The normalised one, for which IDSP takes the scaled one on a large target."""
    return normalized_laplacian(graph)


LAPLACIANS = {
    "auto": default_laplacian,
    "normalized": normalized_laplacian,
    "unnormalized": unnormalized_laplacian,
    "scaled": scaled_laplacian,
}


@pure("kind")
def laplacian(graph: Graph, kind: str | Laplacian = "normalized") -> Graph:
    """Returns the `"normalized"`, the `"unnormalized"` or the `"scaled"` Laplacian."""
    return choose(kind, LAPLACIANS, "Laplacian")(graph)


@pure("rule", "kind", light=True)
def penalty(edges: Edges, rule: Rule, kind: Laplacian) -> Graph:
    """Returns the Laplacian of the edges that a rule keeps."""
    return kind(connect(Neighbors(edges.similarity, edges.index), rule(edges)))
