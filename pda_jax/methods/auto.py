"""The default method: the source's votes, smoothed over the target's graph, in a learnt metric.

docs/auto.md explains each step, and measures what is lost without it.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import KernelModel, NeighborModel, part
from pda_jax.methods.settings import Count, Landmarks, NonNegative
from pda_jax.ops import graphs, kernels, metric, tiles
from pda_jax.ops.blocks import map_rows
from pda_jax.ops.interpolation import average_duplicates
from pda_jax.ops.lowrank import spread_rows
from pda_jax.ops.preprocessing import safe_divide, unit, unit_sum
from pda_jax.ops.pure import Scalar, pure
from pda_jax.ops.search import exact_search, search

FEWEST_ROWS = 5  # A smaller target has nothing to adapt to.
SWEEPS = 15


@part
class SphereEmbedding:
    """A square root if `root`, then an affine map, then onto the sphere."""

    root: Bool[Array, ""]
    mean: Float[Array, " d"]
    projection: Float[Array, "d k"]
    offset: Float[Array, " k"]
    height: Float[Array, ""]

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k+1"]:
        x = metric.square_root(x, self.root) - self.mean
        return metric.sphere(x @ self.projection + self.offset, self.height)


class Recipe(NamedTuple):
    """The constants, the same for all data. Being traced, they can be ablated cheaply."""

    gate: Scalar = 0.11  # How much better the uncentred target must fit for its mean to be signal.
    shrinkage: Scalar = 0.7  # Of the within-class covariance, toward its mean variance.
    target_covariance: Scalar = 2.0  # Its weight beside the source's.
    recentring: Scalar = 1.0  # Of the source, on the estimated class shares.
    lift: Scalar = 8.0  # The constant column's square, in mean squares of the other columns.
    sharpness: Scalar = 50.0  # Of a class's soft maximum over its source rows.
    own_centres: Scalar = 0.3  # Their weight beside the source's votes.
    pull: Scalar = 5.0  # The source's weight in a target class's centre, in rows.
    temperature: Scalar = 0.15  # Relative to the mean gap between the best class and the others.
    prior: Scalar = 1.0  # The power of the class prior.
    saturation: Scalar = 0.5  # The prior is flat above this fraction of a typical class's share.
    anchoring: Scalar = 0.3  # How firmly a row as near the source as its neighbours keeps its vote.
    trust: Scalar = 0.3  # How much louder the rows that are near the source speak.


class Problem(NamedTuple):
    """Both domains in principal components, measured from the mean of the source's classes."""

    voters: Float[Array, "n k"]
    average: Float[Array, "n c"]  # Averages the voters of each class.
    means: Float[Array, "c k"]
    within: Float[Array, "k k"]
    target: Float[Array, "m k"]
    shift: Float[Array, ""]  # The part of the target's mean that is taken for domain shift.


class State(NamedTuple):
    scores: Float[Array, "m c"]  # Zero before the first round.
    whitener: Float[Array, "k k"]


def _soft_labels(scores: Array) -> Array:
    return unit_sum(scores**2)


def _shares(scores: Array) -> Array:
    return unit_sum(_soft_labels(scores).mean(axis=0) + 1e-6)


def _shift(target: Array, means: Array, whitener: Array, gate: Scalar) -> Array:
    """The target's mean is shift, unless it plainly points at a class, as in a one-class target."""

    def resemblance(x: Array) -> Array:
        return kernels.cosine(x @ whitener, means @ whitener).max(axis=1).mean()

    gain = resemblance(target) - resemblance(target - target.mean(axis=0))
    return (1 - 1 / len(target)) * jax.nn.sigmoid((gate - gain) / 0.02)


def _whitener(problem: Problem, scores: Array, recipe: Recipe) -> Array:
    # A small target's covariance would whiten its classes away, so it fades out under 100 rows.
    weight = scores.any() * recipe.target_covariance / (1 + (100 / len(scores)) ** 3)
    own = metric.within_class(problem.target - problem.target.mean(axis=0), _soft_labels(scores))
    return metric.whitener(problem.within + weight * own, recipe.shrinkage)


def _embed(
    problem: Problem, whitener: Array, shares: Array, recipe: Recipe
) -> tuple[Array, Array, Array]:
    """Returns both domains as unit rows, and the height of the target's constant column."""
    source = (
        problem.voters - recipe.recentring * problem.shift * shares @ problem.means
    ) @ whitener
    target = (problem.target - problem.shift * problem.target.mean(axis=0)) @ whitener
    heights = [jnp.sqrt(recipe.lift * jnp.mean(z * z)) for z in (source, target)]
    return metric.sphere(source, heights[0]), metric.sphere(target, heights[1]), heights[1]


def _votes(zs: Array, average: Array, zt: Array, sharpness: Scalar) -> tuple[Array, Array]:
    """Returns each class's soft maximum of the cosines, and the largest cosine of all."""
    cosines = kernels.linear(zt, zs)
    best = cosines.max(axis=1, keepdims=True)
    return best + jnp.log(jnp.exp(sharpness * (cosines - best)) @ average + 1e-30) / sharpness, best


@pure("neighbors", "exact", "mesh")
def step(
    problem: Problem,
    state: State,
    smoothness: Scalar = 10.0,
    neighbors: int = 25,
    recipe: Recipe = Recipe(),  # noqa: B008
    exact: bool = True,
    mesh: Mesh | None = None,
) -> State:
    """One round: learn the metric, rebuild the graph, and label the target twice."""
    whitener, shares = _whitener(problem, state.scores, recipe), _shares(state.scores)
    zs, zt, _ = _embed(problem, whitener, shares, recipe)

    found = exact_search(zt, zt, neighbors + 2) if exact else search(zt, neighbors + 2, mesh=mesh)
    others = graphs.Neighbors(jnp.minimum(found.similarity[:, 1:], 1 - 1e-6), found.index[:, 1:])
    class_size = len(zt) * shares @ shares
    graph = graphs.tapered(others, jnp.maximum(2 * jnp.sqrt(class_size), 2).astype(int))
    degree = graphs.degrees(graph)[:, None]

    votes, nearness = map_rows(
        lambda z: _votes(zs, problem.average, z, recipe.sharpness), zt, mesh=mesh
    )
    voice = jnp.exp(
        recipe.trust * jnp.clip((nearness - nearness.mean()) / (nearness.std() + 1e-6), -4, 4)
    )
    spacing = 1 - others.similarity[:, :2].mean(axis=1, keepdims=True)
    closeness = jnp.minimum(spacing / jnp.maximum(1 - nearness, 1e-6), 3)
    stay = 1 / jnp.maximum(smoothness, 1e-6) + recipe.anchoring * closeness**4
    source_centres = unit(problem.average.T @ zs)

    def relabel(_: Array, scores: Array) -> Array:
        centres = unit(_soft_labels(scores).T @ zt + recipe.pull * source_centres)
        evidence = votes + scores.any() * recipe.own_centres * (kernels.linear(zt, centres) - votes)
        evidence -= evidence.max(axis=1, keepdims=True)
        # This prior starves the small classes without feeding the largest.
        shares = _shares(scores)
        prior = recipe.prior * jnp.log(shares / (shares + recipe.saturation * shares @ shares))
        seeds = voice * jax.nn.softmax(
            safe_divide(evidence, -recipe.temperature * evidence.mean()) + prior
        )

        def sweep(_: Array, p: Array) -> Array:
            return (safe_divide(graphs.multiply(graph, p), degree) + stay * seeds) / (1 + stay)

        return unit_sum(jax.lax.fori_loop(0, SWEEPS, sweep, seeds))

    return State(jax.lax.fori_loop(0, 2, relabel, state.scores), whitener)


def _without_adapting(
    embedding: SphereEmbedding, source: Array, onehot: Array, x_target: Array
) -> Fit:
    rows, width = metric.sphere(source, embedding.height), 0.5
    factor = tiles.cholesky([[kernels.rbf(rows, rows, width)]], 0.1)
    model = KernelModel(embedding, rows, tiles.solve(factor, onehot.T).T, width, kernels.rbf)
    return finish(model(x_target), model)


@pure("neighbors", "dim", "iterations", "landmarks", "mesh")
def _fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    smoothness: Scalar,
    neighbors: int,
    dim: int,
    iterations: int,
    landmarks: int | None = 4096,
    recipe: Recipe | None = None,
    mesh: Mesh | None = None,
) -> Fit:
    """`fit` in time linear in the rows: only `landmarks` source rows vote, or 16 a class if that is
    more, and a large target's neighbours are approximate. With None, both are exact.
    """
    recipe = recipe or Recipe()
    pooled = jnp.vstack([x_source, x_target])
    root = pooled.min() >= 0
    mean, projection, components = metric.principal_components(
        metric.square_root(pooled, root), dim
    )
    source, target = jnp.split(components, [len(x_source)])
    most = len(source) if landmarks is None else max(landmarks, 16 * onehot.shape[1])
    voters = spread_rows(source, most, onehot.argmax(axis=1))[0]
    if len(target) < FEWEST_ROWS:
        embedding = SphereEmbedding(
            root, mean, projection, jnp.zeros(source.shape[1]), jnp.array(0.0)
        )
        return _without_adapting(embedding, source[voters], onehot[voters], x_target)

    means, within = unit_sum(onehot.T) @ source, metric.within_class(source, onehot)
    origin, whitener = means.mean(axis=0), metric.whitener(within, recipe.shrinkage)
    source, means, target = source - origin, means - origin, target - origin
    shift = _shift(target, means, whitener, recipe.gate)
    problem = Problem(source[voters], unit_sum(onehot[voters].T).T, means, within, target, shift)

    def advance(state: State, _: None) -> tuple[State, Array]:
        state = step(problem, state, smoothness, neighbors, recipe, landmarks is None, mesh)
        return state, state.scores.argmax(axis=1)

    start = State(jnp.zeros((len(target), len(means))), whitener)
    (scores, whitener), history = jax.lax.scan(advance, start, length=iterations)

    scores = average_duplicates(x_target, scores)
    zs, _, height = _embed(problem._replace(voters=source), whitener, _shares(scores), recipe)
    offset = -(origin + shift * target.mean(axis=0)) @ whitener
    embedding = SphereEmbedding(root, mean, projection @ whitener, offset, height)
    zt = embedding(x_target)
    model = NeighborModel(embedding, zt, scores)
    return finish(scores, model, source_embedding=zs, target_embedding=zt, label_history=history)


@method(probe="smoothness", landmarks=4096)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    smoothness: NonNegative = 10.0,
    neighbors: Count = 25,
    dim: Count = 128,
    iterations: Count = 3,
    landmarks: Landmarks = None,
    mesh: Mesh | None = None,
) -> Fit:
    """Labels the target with one configuration for all data. The scores are probabilities.

    The details are `source_embedding`, `target_embedding` and `label_history`.

    Args:
        x_source: Raw source features, in any units.
        onehot: The source's labels.
        x_target: Raw target features.
        smoothness: The weight of a row's neighbours beside its own vote.
        neighbors: The most neighbours of a row. Smaller classes get fewer.
        dim: The number of principal components.
        iterations: The number of rounds.
    """
    return _fit(
        x_source,
        onehot,
        x_target,
        smoothness=smoothness,
        neighbors=neighbors,
        dim=dim,
        iterations=iterations,
        landmarks=landmarks,
        mesh=mesh,
    )
