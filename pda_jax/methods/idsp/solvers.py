"""Three ways to hold IDSP's kernel and solve its Eq. 12. They differ in cost, not in meaning."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float

from pda_jax.methods.definition import Fit, finish
from pda_jax.methods.models import KernelModel, NeighborModel
from pda_jax.ops import blocks, graphs, kernels, lowrank, regression, tiles
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, resized
from pda_jax.ops.blocks import Block
from pda_jax.ops.interpolation import average_duplicates
from pda_jax.ops.kernels import Kernel
from pda_jax.ops.preprocessing import Scaled, Scaler, scale, scale_domains
from pda_jax.ops.pure import Scalar, pure, shared
from pda_jax.ops.search import search

TILES = 4  # To a side of the source's kernel, under a jit.


class Problem(NamedTuple):
    x_source: Float[Array, "n d"]
    onehot: Float[Array, "n c"]
    x_target: Float[Array, "m d"]
    preprocess: str
    kernel: Kernel
    width: Scalar

    def model(self, scaler: Scaler, rows: Array, coefficients: Array) -> KernelModel:
        return KernelModel(scaler, rows, coefficients, self.width, self.kernel)


def can_eliminate(graph: graphs.Rule | None, laplacian: graphs.Laplacian) -> bool:
    """Whether the source is known to have no edges, and the same diagonal in every row."""
    return graph is None or (graph is graphs.target_edges and laplacian in _SOURCE_DIAGONAL)


_SOURCE_DIAGONAL: dict[graphs.Laplacian, float] = {
    graphs.default_laplacian: 1.0,
    graphs.normalized_laplacian: 1.0,
    graphs.unnormalized_laplacian: 0.0,
    graphs.scaled_laplacian: 0.0,
}


def source_weight(smoothness: Any, laplacian: graphs.Laplacian) -> Any:
    """Returns the source's diagonal of `V + smoothness L`."""
    return 1 + smoothness * _SOURCE_DIAGONAL[laplacian]


def choose(
    problem: Problem,
    graph: graphs.Rule | None,
    laplacian: graphs.Laplacian,
    landmarks: int | None,
    mesh: Mesh | None,
) -> Any:
    if can_eliminate(graph, laplacian):
        return (
            LowRank(problem, laplacian, landmarks, mesh)
            if landmarks
            else Reduced(problem, laplacian)
        )
    if landmarks:
        raise ValueError(
            "This graph or Laplacian has no large-scale path; use path='exact', or graph='target'"
            " with a built-in Laplacian."
        )
    return Whole(problem)


@shared
def _source_kernel(source: Scaled, kernel: Kernel, width: Scalar) -> tiles.Tiles:
    parts = source.blocks
    return [
        [kernels.tile(a, b, kernel, width) for b in parts[: i + 1]] for i, a in enumerate(parts)
    ]


def factor_source(
    x_source: Array, onehot: Array, ridge: Scalar, preprocess: str, kernel: Kernel, width: Scalar
) -> tiles.Factor:
    source = scale(x_source, preprocess, None, TILES, "loose")
    return _factor(_source_kernel(source, kernel, width), ridge)


_factor = shared(tiles.cholesky)


def prepare(
    x_source: Array,
    onehot: Array,
    ridge: Scalar,
    smoothness: Scalar,
    preprocess: str,
    kernel: Kernel,
    width: Scalar,
    laplacian: graphs.Laplacian,
    graph: graphs.Rule | None,
) -> None:
    """Does the source's share of a fit: its kernel, and the Cholesky factor of that."""
    if can_eliminate(graph, laplacian):
        weight = source_weight(smoothness, laplacian) if graph else 1
        factor_source(x_source, onehot, ridge / weight, preprocess, kernel, width)


@pure("kernel")
def _compare(
    target: Block, block: Block, best: Array, kernel: Kernel, width: Scalar
) -> tuple[Array, graphs.Neighbors]:
    """Returns a tile of the kernel and the nearest rows so far, which share one matmul."""
    cosines = jnp.where(block.real, kernels.cosine(target.rows, block.rows), -jnp.inf)
    found = graphs.nearest(jnp.hstack([best, cosines]), best.shape[1])
    return kernels.tile(target, block, kernel, width), found


@shared
def _target_kernel(
    source: Scaled, target: Block, neighbors: int, kernel: Kernel, width: Scalar
) -> tuple[tiles.Strip, Array, graphs.Edges]:
    arrays, strip = padding.namespace(), []
    best = arrays.full((len(target.rows), neighbors + 1), -arrays.inf, target.rows.dtype)
    for block in [*source.blocks, target]:
        tile, (best, index) = _compare(target, block, best, kernel, width)
        strip.append(tile)
    # The source's rows came first, so they now have negative positions.
    index, real = arrays.asarray(index) - (neighbors + 1), arrays.asarray(target.real)[:, None]
    return strip[:-1], strip[-1], graphs.Edges(best, index, real, index >= 0)


@shared
def _as_block(target: Scaled, rows: int, step: int) -> Block:
    size = padding.rounded(rows, step)
    return Block(padding.place(target.rows(size)), padding.real(rows, size))


@pure()
def _target_coefficients(penalty: graphs.Graph, scores: Array, strength: Scalar) -> Array:
    return -strength * graphs.multiply(penalty, scores)


class Reduced:
    """Eliminates the source by one Cholesky factorisation, and leaves an m-by-m system."""

    def __init__(self, problem: Problem, laplacian: graphs.Laplacian, fit: str = "loose") -> None:
        self.problem, self.laplacian, rows = problem, laplacian, len(problem.x_target)
        self.source = scale(problem.x_source, problem.preprocess, None, TILES, fit)
        target = scale(problem.x_target, problem.preprocess, self.source.scaler)
        step = blocks.TIGHT if fit == "tight" else blocks.rung(rows)
        self.target, self.scaler = _as_block(target, rows, step), target.scaler
        self.onehot = padding.pad(problem.onehot, 1, CLASSES)
        self.source_kernel = _source_kernel(self.source, problem.kernel, problem.width)

    def edges(self, neighbors: int) -> graphs.Edges:
        found = _target_kernel(self.source, self.target, neighbors, *self.problem[-2:])
        self.cross_kernel, self.target_kernel, edges = found
        return edges

    def regress(self, penalty: graphs.Graph, ridge: Scalar, smoothness: Scalar) -> Fit:
        weight, strength = source_weight(smoothness, self.laplacian), smoothness / ridge
        factor = _factor(self.source_kernel, ridge / weight)
        kernel = self.cross_kernel, self.target_kernel
        reduced = regression.eliminate_source(factor, *kernel, self.onehot / weight)
        scores = regression.smooth(reduced.scores, reduced.kernel, penalty, strength)
        alpha_target = _target_coefficients(penalty, scores, strength)
        alpha_source = regression.source_coefficients(factor, reduced, alpha_target)
        return self._finish(scores, alpha_source, alpha_target)

    def kernel_ridge(self, ridge: Scalar) -> Fit:
        alpha = regression.kernel_ridge(_factor(self.source_kernel, ridge), self.onehot)
        scores, start = 0, 0
        for block in self.source.blocks:
            tile = kernels.tile(self.target, block, *self.problem[-2:])
            part = regression.representer(tile, alpha[start : start + len(block.rows)])
            scores, start = scores + padding.namespace().asarray(part), start + len(block.rows)
        return self._finish(scores, alpha)

    def _finish(self, scores: Any, *alphas: Array) -> Fit:
        (n, classes), m = self.problem.onehot.shape, len(self.problem.x_target)
        parts = [block.rows for block in self.source.blocks]
        parts[-1] = resized(parts[-1], n - sum(map(len, parts[:-1])))
        parts += [resized(self.target.rows, m)] * (len(alphas) - 1)
        join = padding.namespace().concatenate
        alpha = join([resized(a, size, classes) for a, size in zip(alphas, (n, m), strict=False)])
        model = self.problem.model(self.scaler, join(parts), alpha)
        return finish(resized(scores, m, classes), model)


@shared
@pure("neighbors", "kernel")
def _joint_kernel(
    x: Block, is_target: Array, neighbors: int, kernel: Kernel, width: Scalar
) -> tuple[Array, graphs.Edges]:
    both = x.real[:, None] & x.real
    cosines = jnp.where(both, tiles.symmetric(kernels.cosine, x.rows), -jnp.inf)
    found = graphs.nearest(cosines, neighbors + 1)
    gram = tiles.symmetric(kernels.with_width(kernel, width), x.rows) * both
    return gram, graphs.Edges(
        found.similarity, found.index, is_target[:, None], is_target[found.index]
    )


class Whole:
    """Solves the system of all rows, as any graph and any Laplacian allow."""

    def __init__(self, problem: Problem) -> None:
        self.problem, n = problem, len(problem.x_source)
        xs, xt, self.scaler = scale_domains(problem.x_source, problem.x_target, problem.preprocess)
        self.rows = padding.namespace().concatenate([xs, xt])
        size = padding.rounded(len(self.rows))
        self.block = Block(resized(self.rows, size), padding.real(len(self.rows), size))
        self.is_target = self.block.real & ~padding.real(n, size)
        self.onehot = resized(padding.pad(problem.onehot, 1, CLASSES), size)

    def edges(self, neighbors: int) -> graphs.Edges:
        self.gram, edges = _joint_kernel(self.block, self.is_target, neighbors, *self.problem[-2:])
        return edges

    def regress(self, penalty: graphs.Graph, ridge: Scalar, smoothness: Scalar) -> Fit:
        arguments = self.gram, graphs.dense(penalty), self.onehot, ridge, smoothness
        return self.finish(regression.laplacian_regression(*arguments))

    def finish(self, alpha: Array) -> Fit:
        (n, classes), rows = self.problem.onehot.shape, len(self.rows)
        scores = resized(regression.representer(self.gram, alpha), rows, classes)
        model = self.problem.model(self.scaler, self.rows, resized(alpha, rows, classes))
        return finish(padding.namespace().asarray(scores)[n:], model)


class LowRank:
    """Takes memory linear in the rows: a sparse graph, and a kernel of rank `landmarks`."""

    def __init__(
        self, problem: Problem, laplacian: graphs.Laplacian, landmarks: int, mesh: Mesh | None
    ) -> None:
        self.problem, self.laplacian, self.mesh = problem, laplacian, mesh
        domains = problem.x_source, problem.x_target
        self.xs, self.xt, self.scaler = scale_domains(*domains, problem.preprocess)
        self.rows = jnp.vstack([self.xs, self.xt])
        self.landmarks = self.rows[lowrank.spread_rows(self.rows, landmarks)[0]]

    def edges(self, neighbors: int) -> graphs.Edges:
        similarity, index = search(self.rows, neighbors + 1, len(self.xs), self.mesh)
        return graphs.Edges(similarity, index, jnp.ones((len(self.xt), 1), bool), index >= 0)

    def _eliminate(self, ridge: Scalar, weight: Scalar) -> lowrank.LowRank:
        arrays = self.xs, self.problem.onehot / weight, self.xt, self.landmarks
        return lowrank.eliminate_source(*arrays, ridge / weight, *self.problem[-2:], self.mesh)

    def regress(self, penalty: graphs.Graph, ridge: Scalar, smoothness: Scalar) -> Fit:
        reduced = self._eliminate(ridge, source_weight(smoothness, self.laplacian))
        tolerance = 1e-5 if len(self.xt) < 4096 else 1e-3  # Labels need only the second.
        solution = lowrank.smooth(reduced, penalty, smoothness / ridge, tolerance, self.mesh)
        value, steps, residual, converged = solution
        scores = average_duplicates(self.problem.x_target, value)
        model = NeighborModel(self.scaler, self.xt, scores)
        return finish(scores, model, converged, steps=steps, residual=residual)

    def kernel_ridge(self, ridge: Scalar) -> Fit:
        scores = self._eliminate(ridge, 1.0).scores
        return finish(scores, NeighborModel(self.scaler, self.xt, scores))
