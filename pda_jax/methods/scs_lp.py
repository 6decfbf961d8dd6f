"""SCS-LP: a projection that keeps classes together, propagation from the source's class means,
and a source that loses the classes that no target row gets.

Wang and Breckon, "Source Class Selection with Label Propagation for Partial Domain Adaptation".
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import NeighborModel, pad_rows, part
from pda_jax.methods.settings import Count, Positive, Preprocess, Whole
from pda_jax.ops import CLASSES, eigen, graphs, kernels, padding, solvers, tiles
from pda_jax.ops.interpolation import average_duplicates
from pda_jax.ops.preprocessing import Scaler, safe_divide, scale_domains, unit, unit_sum
from pda_jax.ops.pure import Scalar, fixed_noise, pure

LEAK = 1e-4  # Gives a part of the graph that has no class mean the labels of the nearest.


@part
class Projected:
    scaler: Scaler
    projection: Float[Array, "d k"]
    centre: Float[Array, " k"]

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k"]:
        return unit(self.scaler(x) @ self.projection - self.centre)


def locality_projection(
    x: Array, labels: Array, ridge: Scalar, start: Array
) -> Float[Array, "k d"]:
    """Solves `XᵀDX p = λ (XᵀLX + ridge I) p` on the graph that joins every two rows of a class."""
    spread = tiles.gram(x * jnp.sqrt(labels @ labels.sum(axis=0))[:, None])
    within = spread - tiles.gram(labels.T @ x)
    # Under the rounding error of a large class's sums, the right side would not be definite.
    floor = jnp.maximum(ridge, 1e-6 * jnp.trace(spread)) * jnp.eye(len(within))
    return eigen.generalized_eigh(spread, within + floor, start).vectors


def propagate(means: Array, target: Array, real: Bool[Array, " c+m"], neighbors: int) -> Array:
    """Returns the target's harmonic labels on the Euclidean graph of it and the class `means`."""
    points, classes = jnp.vstack([means, target]), len(means)
    others = real & ~jnp.eye(len(points), dtype=bool)
    cosines = jnp.where(others, kernels.linear(points, points), -jnp.inf)
    near = graphs.nearest(cosines, neighbors)
    graph = graphs.connect(
        near._replace(similarity=jnp.exp(2 * near.similarity - 2)), real[:, None]
    )
    laplacian, free = (
        graphs.unnormalized_laplacian(graph),
        (jnp.arange(len(points)) >= classes)[:, None],
    )
    nearest = jax.nn.one_hot(cosines[:, :classes].argmax(axis=1), classes)
    pull = LEAK * nearest - graphs.multiply(laplacian, jnp.eye(len(points), classes))
    scores = solvers.conjugate_gradients(
        lambda f: free * graphs.multiply(laplacian, free * f) + LEAK * f, free * pull, 1e-6
    )
    return unit_sum(scores.value[classes:].clip(0)) * real[classes:, None]


@pure("dim", "neighbors", "iterations", "components")
def _rounds(
    xs: Array,
    onehot: Array,
    xt: Array,
    real: Array,
    ridge: Scalar,
    dim: int,
    neighbors: int,
    iterations: int,
    components: int,
) -> tuple:
    x, width = jnp.vstack([xs, xt]), xs.shape[1]
    basis = None
    if 0 < components < width:
        exists = jnp.append(onehot.any(axis=1), real)[:, None]
        scatter = tiles.gram((x - x.sum(axis=0) / exists.sum()) * exists)
        start = jnp.array(fixed_noise(components, width))
        basis = eigen.generalized_eigh(scatter, jnp.eye(width), start).vectors.T
        x = x @ basis

    def step(state: tuple) -> tuple:
        done, _, predicted, kept, vectors, *_ = state
        source = onehot * kept
        vectors = locality_projection(x, jnp.vstack([source, predicted]), ridge, vectors)
        z, used = x @ (projection := vectors.T), jnp.append(source.any(axis=1), real)
        centre = safe_divide(used.astype(z.dtype) @ z, used.sum())
        zs, zt = jnp.split(unit(z - centre), [len(xs)])
        means = unit(onehot.T @ zs)
        scores = average_duplicates(
            xt, propagate(means, zt, jnp.append(kept, real), neighbors), real
        )
        labels = jax.nn.one_hot(scores.argmax(axis=1), len(kept)) * real[:, None]
        settled = (labels == predicted).all()
        return (
            done + 1,
            settled,
            labels,
            labels.any(axis=0),
            vectors,
            scores,
            projection,
            centre,
            means,
            zt,
        )

    start = jnp.array(fixed_noise(min(dim, x.shape[1]), x.shape[1]))
    first: tuple = 0, False, jnp.zeros((len(xt), onehot.shape[1])), onehot.any(axis=0), start
    blanks = jax.tree.map(lambda s: jnp.zeros(s.shape, s.dtype), jax.eval_shape(step, first)[5:])
    last = jax.lax.while_loop(lambda s: (s[0] < iterations) & ~s[1], step, (*first, *blanks))
    rounds, settled, *_, scores, projection, centre, means, zt = last
    return (
        rounds,
        settled,
        scores,
        projection if basis is None else basis @ projection,
        centre,
        means,
        zt,
    )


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
    (rows, _), classes = x_target.shape, onehot.shape[1]
    xs, xt, scaler = scale_domains(x_source, x_target, preprocess)
    arrays = pad_rows(xs), pad_rows(onehot, CLASSES), pad_rows(xt)
    # In a small target, a row's ten nearest are mostly of other classes.
    settings = ridge, dim, min(neighbors, max(rows // 2, 1)), iterations, components
    found = _rounds(*arrays, padding.real(rows, len(arrays[2])), *settings)
    rounds, settled, scores, projection, centre, means, zt = found
    scores, join = padding.resized(scores, rows, classes), padding.namespace()
    anchors = join.vstack([padding.resized(zt, rows), padding.resized(means, classes)])
    labels = join.vstack([scores, join.eye(classes, dtype=scores.dtype)])
    model = NeighborModel(Projected(scaler, projection, centre), anchors, labels)
    return finish(scores, model, settled, rounds=rounds)
