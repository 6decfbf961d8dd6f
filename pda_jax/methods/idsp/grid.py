"""IDSP over a grid of ridge, smoothness and neighbours, at one small Cholesky per point.

With the source eliminated at `r = ridge / source_weight`, the scores solve
`(P(r) + c L) f = h(r)`, where `P` is the inverse of the reduced kernel and `h = P f₀`. Both
are sums of terms in `1 / (λ + r)` with `λ ≥ 0`, so weights that interpolate that function for
every `λ` interpolate them. About ten eliminations then serve any number of ridges.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pda_jax.methods.definition import Plan
from pda_jax.methods.idsp import solvers
from pda_jax.ops import graphs, kernels, regression, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops.pure import Scalar, composed, pure

AXES = ("ridge", "smoothness", "neighbors")
# Duplicate rows make the reduced kernel singular. A jitter in proportion to `r` keeps the form
# above, and this one moves `(I + c K L)` by at most about this much.
JITTER = 2e-3
ROUNDING = 1e-5  # A bound on the reduced kernel's error, relative to the kernel.


class Shared(NamedTuple):
    source: tiles.Tiles
    cross: tiles.Strip
    target: Float[Array, "m m"]
    onehot: Float[Array, "n c"]
    laplacians: graphs.Graph  # One per number of neighbours.


def interpolation(ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns nodes, and weights `w` with `Σ w[i, j] / (λ + nodes[j]) ≈ 1 / (λ + ridges[i])`."""
    distinct, which = np.unique(ridges, return_inverse=True)
    low, high = np.log(distinct[[0, -1]])
    count = math.ceil(3 + 0.85 * (high - low))
    if len(distinct) <= count:
        return distinct, np.eye(len(distinct))[which]
    nodes = np.exp(low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2)
    poles = np.exp(np.linspace(low - 5, high + 5, 10 * count))[:, None]
    ones = np.ones(len(poles))
    weights = [np.linalg.lstsq((poles + r) / (poles + nodes), ones)[0] for r in distinct]
    return nodes, np.array(weights)[which]


@pure("kind", light=True)
def _laplacians(edges: graphs.Edges, neighbors: Array, kind: graphs.Laplacian) -> graphs.Graph:
    def with_fewer(count: Array) -> graphs.Graph:
        near = edges.to_target & (jnp.arange(edges.index.shape[1]) <= count)
        return graphs.penalty(edges._replace(to_target=near), graphs.target_edges, kind)

    return jax.vmap(with_fewer)(neighbors)


def _reduce(shared: Shared, ridge: Scalar) -> regression.Reduced:
    factor = tiles.cholesky(shared.source, ridge)
    return regression.eliminate_source(factor, shared.cross, shared.target, shared.onehot)


@pure()
def _invert(kernel: Array, scores: Array, padded: Array, jitter: Scalar) -> tuple[Array, Array]:
    """Returns `P` and `h`."""
    factor = tiles.cholesky(tiles.split(kernel + jnp.diag(padded)), jitter)
    root = tiles.forward(factor, jnp.eye(len(kernel)))
    return tiles.symmetric(kernels.linear, root), root @ (root.T @ scores)


@pure(light=True)
def _dense(laplacians: graphs.Graph) -> Array:
    return jax.vmap(graphs.dense)(laplacians)


def _each(function: Any, items: Any) -> Array:
    """On a CPU, batches fall out of the cache, and two batched LAPACK calls can deadlock XLA."""
    return jax.lax.platform_dependent(
        items, cpu=functools.partial(jax.lax.map, function), default=jax.vmap(function)
    )


@pure()
def _solve_interpolated(nodes: tuple[Array, Array, Array], point: dict[str, Array]) -> Array:
    precision, pull = (jnp.tensordot(point["weights"], x, 1) for x in nodes[:2])

    def solve(laplacian: Array) -> Array:
        factor = tiles.cholesky([[precision + point["strength"] * laplacian]])
        return tiles.solve(factor, pull.T).T

    return _each(solve, nodes[2])


@pure()
def _smooth_each(scores: Array, kernel: Array, laplacians: graphs.Graph, strength: Scalar) -> Array:
    return jax.lax.map(lambda one: regression.smooth(scores, kernel, one, strength), laplacians)


@composed()
def _solve_directly(shared: Shared, point: dict[str, Array]) -> Array:
    return _smooth_each(*_reduce(shared, point["ridge"])[:2], shared.laplacians, point["strength"])


def plan(arrays: tuple[Any, ...], grid: dict[str, Any], arguments: dict[str, Any]) -> Plan | None:
    """Plans a grid, if the source can be eliminated. Each point solves for all `neighbors`."""
    graph, kind = arguments["graph"], arguments["laplacian"]
    if graph is None or not solvers.can_eliminate(graph, kind):
        return None
    values = {name: np.array(grid.get(name, [arguments[name]])) for name in AXES}
    ridge, smoothness = (
        a.ravel() for a in np.meshgrid(*[values[n] for n in AXES[:2]], indexing="ij")
    )
    ridges = ridge / solvers.source_weight(smoothness, kind)
    nodes, weights = interpolation(ridges)

    parts = (arguments[name] for name in ("preprocess", "kernel", "width"))
    solver = solvers.Reduced(solvers.Problem(*arrays, *parts), kind, "tight")
    edges = solver.edges(int(values["neighbors"].max()))
    laplacians = _laplacians(edges, values["neighbors"], kind)
    kernel = solver.source_kernel, solver.cross_kernel, solver.target_kernel
    shared = Shared(*kernel, solver.onehot, laplacians)

    n, m, real = len(arrays[0]), len(arrays[2]), solver.target.real
    points = {"strength": smoothness / ridge}
    direct = Plan(_solve_directly, shared, points | {"ridge": ridges}, AXES, 12 * (n + m) ** 2)
    if len(ridges) * len(values["neighbors"]) < 3 * len(nodes):  # Too few to repay an inverse.
        return direct
    stiffness = np.max(points["strength"] * ridges) * np.asarray(laplacians.diagonal)[:, :m].max()
    rounding = ROUNDING * np.asarray(shared.target).diagonal()[:m].mean()

    def invert(node: float) -> tuple[Array, Array]:
        reduced, jitter = _reduce(shared, node), rounding + node * JITTER / max(stiffness, 1)
        return _invert(reduced.kernel, reduced.scores, np.float32(~real), float(jitter))

    inverses = [invert(float(nodes[0]))]
    # Some duplicates do no harm, but few features leave a kernel that float32 cannot invert.
    noise = rounding * np.asarray(inverses[0][0]).diagonal()[:m]
    if not (np.median(noise) < 2e-3 and noise.mean() < 0.05):
        return direct
    inverses += map(invert, nodes[1:].tolist())
    stacks = *padding.place([*map(np.stack, zip(*inverses, strict=True))]), _dense(laplacians)
    size = 16 * m * m * len(values["neighbors"])
    return Plan(
        _solve_interpolated, stacks, points | {"weights": weights}, AXES, size, direct, m > 500
    )
