"""SCS-LP: a projection that keeps classes together, propagation from the source's class means,
and a source that loses the classes that no target row gets.

Wang and Breckon, "Source Class Selection with Label Propagation for Partial Domain Adaptation".
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import NeighborModel, part
from pda_jax.methods.settings import Count, Positive, Preprocess, Whole
from pda_jax.ops import CLASSES, eigen, graphs, kernels, loops, padding, solvers, span, tiles
from pda_jax.ops.interpolation import average_duplicates
from pda_jax.ops.preprocessing import Scaler, scale_domains, unit, unit_sum
from pda_jax.ops.pure import Scalar, fixed_noise, pure

SPARE = 32  # Vectors beyond those wanted speed the eigensolver up.
LEAK = 1e-4  # Gives a part of the graph that has no class mean the labels of the nearest.


@part
class Projected:
    scaler: Scaler
    projection: Float[Array, "d k"]
    centre: Float[Array, " k"]

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k"]:
        return unit(self.scaler(x) @ self.projection - self.centre)


class State(NamedTuple):
    scores: Float[Array, "m c"]  # Zero before the first round.
    vectors: Float[Array, "k d"]
    projection: Float[Array, "d k"]
    centre: Float[Array, " k"]
    target: Float[Array, "m k"]
    means: Float[Array, "c k"]
    settled: Bool[Array, ""]


@pure(light=True)
def principal_axes(x: Float[Array, "n d"], real: Array, start: Array) -> Float[Array, "d k"]:
    scatter = tiles.gram((x - x.sum(axis=0) / real.sum()) * real[:, None])
    return eigen.generalized_eigh(scatter, jnp.eye(len(scatter)), start).vectors.T


@pure(light=True)
def select_classes(onehot: Array, scores: Array) -> tuple[Array, Array]:
    """Returns the source's labels, without the classes that no target row has, and the target's."""
    predicted = jax.nn.one_hot(scores.argmax(axis=1), onehot.shape[1]) * scores.any(axis=1)[:, None]
    return onehot * (predicted.any(axis=0) | ~predicted.any()), predicted


@pure(light=True)
def locality_scatters(
    xs: Array, source: Array, xt: Array, predicted: Array, ridge: Scalar
) -> tuple[Float[Array, "d d"], Float[Array, "d d"]]:
    """Returns `XᵀDX` and `XᵀLX + ridge I`, of the graph that joins every two rows of a class."""
    x, labels = jnp.vstack([xs, xt]), jnp.vstack([source, predicted])
    spread = tiles.gram(x * jnp.sqrt(labels @ labels.sum(axis=0))[:, None])
    # Under the rounding error of a large class's sums, the second would not be definite.
    floor = jnp.maximum(ridge, 1e-6 * jnp.trace(spread)) * jnp.eye(len(spread))
    return spread, spread - tiles.gram(labels.T @ x) + floor


@pure("dim", light=True)
def embed(
    xs: Array, source: Array, xt: Array, real: Array, vectors: Array, rank: Array, dim: int
) -> tuple[Array, Array, Array, Array]:
    """Returns the projection, the common mean, and the unit target rows and source class means."""
    projection = vectors[:dim].T * (jnp.arange(dim) < rank)  # Past the rank, they are arbitrary.
    zs, zt = xs @ projection, xt @ projection
    centre = (source.sum(axis=1) @ zs + real.astype(zt.dtype) @ zt) / (source.sum() + real.sum())
    return projection, centre, unit(zt - centre), unit(source.T @ unit(zs - centre))


@pure("neighbors")
def propagate(means: Array, target: Array, real: Array, neighbors: int) -> Float[Array, "m c"]:
    """Returns the target's harmonic labels on the Euclidean graph of it and the class `means`."""
    points, classes = jnp.vstack([means, target]), len(means)
    others = real & ~jnp.eye(len(points), dtype=bool)
    cosines = jnp.where(others, kernels.linear(points, points), -jnp.inf)
    near = graphs.nearest(cosines, neighbors)
    near = near._replace(similarity=jnp.exp(2 * near.similarity - 2))
    laplacian = graphs.unnormalized_laplacian(graphs.connect(near, real[:, None]))
    free = (jnp.arange(len(points)) >= classes)[:, None]
    nearest = jax.nn.one_hot(cosines[:, :classes].argmax(axis=1), classes)
    pull = LEAK * nearest - graphs.multiply(laplacian, jnp.eye(len(points), classes))
    scores = solvers.conjugate_gradients(
        lambda f: free * graphs.multiply(laplacian, free * f) + LEAK * f, free * pull, 1e-6
    )
    return unit_sum(scores.value[classes:].clip(0)) * real[classes:, None]


@pure(light=True)
def _product(a: Array, b: Array) -> Array:
    return a @ b


def _narrowed(x: Array, components: int) -> tuple[Array, Callable[[Array], Array]]:
    """Returns the rows in fewer columns if it can, and the way back for a projection of those."""
    (rows, width), padded = x.shape, padding.pad(x, padding.ROWS)
    real = padding.real(rows, len(padded))
    if 0 < components < width:
        axes = principal_axes(padded, real, fixed_noise(components, width).astype(x.dtype))
        return _product(padded, axes), lambda projection: _product(axes, projection)
    if rows < width:
        inner = span.into_span(padded, real)
        return inner.rows, lambda projection: span.from_span(projection, padded, inner.factor)
    return x, lambda projection: projection


@method(overconfident=True)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    dim: Count = 128,
    neighbors: Count = 10,
    iterations: Count = 10,
    ridge: Positive = 1.0,
    components: Whole = 0,
    preprocess: Preprocess = "unit",
) -> Fit:
    """Repeats projection, propagation and selection until the labels stay the same.

    Args:
        x_source: Raw source features.
        onehot: The source's labels.
        x_target: Raw target features.
        dim: The projection's width.
        neighbors: The neighbours of each target row and class mean.
        iterations: The most rounds.
        ridge: The weight of the projection's norm.
        components: The principal components to keep first, or 0 for all columns.
        preprocess: `"unit"` rows, `"standardize"` each domain, or `"none"`.
    """
    (n, classes), m, arrays = onehot.shape, len(x_target), padding.namespace()
    *scaled, scaler = scale_domains(x_source, x_target, preprocess)
    x, widen = _narrowed(arrays.concatenate(scaled), components)
    parts = *arrays.split(arrays.asarray(x)[: n + m], [n]), scaled[1]
    xs, xt, given = padding.place([padding.pad(rows, padding.ROWS) for rows in parts])
    onehot, real = padding.pad(onehot, padding.ROWS, CLASSES), padding.real(m, len(xt))
    dim = min(dim, x.shape[1])
    neighbors = min(neighbors, max(m // 2, 1))  # In a small target, most are of other classes.

    def step(state: State) -> State:
        source, predicted = map(arrays.asarray, select_classes(onehot, state.scores))
        scatters = locality_scatters(xs, source, xt, predicted, ridge)
        vectors = eigen.generalized_eigh(*scatters, state.vectors, dim).vectors
        rank = source.sum() + predicted.sum()
        projection, centre, zt, means = embed(xs, source, xt, real, vectors, rank, dim)
        scores = propagate(means, zt, arrays.append(source.any(axis=0), real), neighbors)
        scores = average_duplicates(given, scores, real)
        settled = arrays.array_equal(select_classes(onehot, scores)[1], predicted)
        return State(scores, vectors, projection, centre, zt, means, settled)

    def zeros(*shape: int) -> Array:
        return arrays.zeros(shape, x.dtype)

    (size, width), count = xt.shape, onehot.shape[1]
    start = arrays.asarray(fixed_noise(width, min(dim + SPARE, width)).T, x.dtype)
    blanks = zeros(width, dim), zeros(dim), zeros(size, dim), zeros(count, dim)
    first = State(zeros(size, count), start, *blanks, arrays.asarray(False))
    is_settled = operator.attrgetter("settled")
    last, settled = loops.iterate(step, first, iterations, done=is_settled, record=is_settled)

    scores = padding.resized(last.scores, m, classes)
    anchors = arrays.vstack([padding.resized(last.target, m), padding.resized(last.means, classes)])
    labels = arrays.vstack([scores, arrays.eye(classes, dtype=scores.dtype)])
    model = NeighborModel(Projected(scaler, widen(last.projection), last.centre), anchors, labels)
    return finish(scores, model, last.settled, rounds=1 + (~settled[:-1]).sum())
