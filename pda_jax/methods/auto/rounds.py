"""A round of labelling, in one view and under one reading: learn a metric, vote, and smooth."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.methods.auto.recipe import Reading, Recipe
from pda_jax.ops import graphs, metric
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.kernels import linear
from pda_jax.ops.preprocessing import safe_divide, unit, unit_sum
from pda_jax.ops.pure import Scalar, pure

SWEEPS = 15
HUB_SHARPNESS = 20.0


class Space(NamedTuple):
    """The source's classes and the target's rows, in one view."""

    shares: Float[Array, " c"]  # The source's. Zero for padding.
    means: Float[Array, "c k"]
    within: Float[Array, "k k"]
    dims: Scalar  # How many of the k are real.
    target: Float[Array, "m k"]
    real: Mask

    def mean(self, x: Array) -> Array:
        """Averages over the target's real rows."""
        return self.real.astype(x.dtype) @ x / self.real.sum()

    def estimated_shares(self, scores: Array) -> Array:
        return unit_sum((self.mean(soft_labels(scores)) + 1e-6) * (self.shares > 0))


class Voters(NamedTuple):
    """A block of the source's rows."""

    rows: Float[Array, "b k"]
    onehot: Float[Array, "b c"]
    weights: Float[Array, "b c"]  # They average each class, over all the blocks.


class Metric(NamedTuple):
    """A row's place is `sphere((row - centre) @ whitener, height)`."""

    whitener: Float[Array, "k k"]
    source_centre: Float[Array, " k"]
    target_centre: Float[Array, " k"]
    source_height: Float[Array, ""]
    target_height: Float[Array, ""]

    def source(self, rows: Array) -> Array:
        return metric.sphere((rows - self.source_centre) @ self.whitener, self.source_height)


class Graph(NamedTuple):
    walk: Float[Array, "m m"]  # Rows sum to one.
    spacing: Float[Array, "m 1"]  # The distance to the nearest other rows.


class Votes(NamedTuple):
    peak: Float[Array, "m 1"]
    total: Float[Array, "m c"]  # Of `exp(sharpness (vote - peak))`.
    nearness: Float[Array, "m 1"]  # The largest cosine to a source row.


def soft_labels(scores: Array) -> Array:
    return unit_sum(scores**2)


def _on_simplex(gram: Array, pull: Array, start: Array) -> Array:
    """Minimises `p gram p / 2 - p pull` over shares, by Frank and Wolfe's steps."""

    def step(i: Array, shares: Array) -> Array:
        best = jnp.where(start > 0, gram @ shares - pull, jnp.inf).argmin()
        return shares + 2 / (i + 3) * ((jnp.arange(len(shares)) == best) - shares)

    return jax.lax.fori_loop(0, 200, step, start)


@pure()
def nearest_shares(space: Space, recipe: Recipe) -> Float[Array, " c"]:
    """Returns the class shares that explain the target's mean with the least shift."""
    whitener = metric.whitener(space.within, recipe.shrinkage, dims=space.dims)
    origin = space.means[0]
    means, mean = (space.means - origin) @ whitener, (space.mean(space.target) - origin) @ whitener
    return _on_simplex(linear(means, means), means @ mean, space.shares)


@pure(light=True)
def _gaps(space: Space, scores: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Returns the target's within-class covariance, the shift, and each class's own shift."""
    soft, mean = soft_labels(scores), space.mean(space.target)
    centred = (space.target - mean) * space.real[:, None]
    offsets = unit_sum(soft.T) @ centred
    within = metric.within_class(centred, soft) * len(soft) / space.real.sum() * scores.any()
    own = (offsets - space.means + shares @ space.means) * jnp.sqrt(shares)[:, None]
    return within, mean - shares @ space.means, own * scores.any()


@pure(light=True)
def _by_column(basis: Array, shift: Array, own: Array) -> Array:
    """Returns the covariance of independent columns that vary as much as they were shifted."""
    variance = 2 * (basis @ shift) ** 2 + jnp.sum(linear(basis, own) ** 2, axis=1)
    return (basis.T * variance) @ basis


@pure()
def _place(
    space: Space, gaps: tuple, shares: Array, part: Scalar, recipe: Recipe
) -> tuple[Metric, Array]:
    (within, shift, by_column), rows = gaps, space.real.sum()
    # A small target's covariance would whiten its classes away, so it fades out under 100 rows.
    covariance = space.within + recipe.target_covariance / (1 + (100 / rows) ** 3) * within
    doubt = recipe.shift_doubt / space.dims * jnp.outer(shift, shift)
    doubt += recipe.column_doubt * by_column
    doubt = safe_divide(doubt, jnp.trace(space.within) / space.dims) / (1 + (5 / rows) ** 3)
    whitener = metric.whitener(covariance, recipe.shrinkage, doubt, space.dims)

    origin = unit_sum(space.shares > 0) @ space.means
    centres = [
        origin + part * (x - origin) for x in (shares @ space.means, space.mean(space.target))
    ]
    target = (space.target - centres[1]) @ whitener
    apart = space.shares @ jnp.square((space.means - centres[0]) @ whitener).sum(axis=1)
    source_size = apart + jnp.sum(space.within @ whitener * whitener)
    # A target that has moved may also have grown or shrunk.
    target_size = jnp.where(part < 1, source_size, space.mean(jnp.sum(target**2, axis=1)))
    heights = [jnp.sqrt(recipe.lift * size / space.dims) for size in (source_size, target_size)]
    return Metric(whitener, *centres, *heights), metric.sphere(target, heights[1])


def learn_metric(
    space: Space, basis: Array, scores: Array, shares: Array, part: Scalar, recipe: Recipe
) -> tuple[Metric, Float[Array, "m k+1"]]:
    """Whitens what varies within classes and between domains, and returns the target's places."""
    within, shift, own = _gaps(space, scores, shares)
    return _place(space, (within, shift, _by_column(basis, shift, own)), shares, part, recipe)


@pure("most")
def connect(places: Array, real: Mask, shares: Array, most: int) -> Graph:
    """Joins each row to about twice the root of a class's size of others.

    Weights fall to zero at the next one, so it does not matter how a tie is broken.
    """
    rows, others = real.sum(), real[:, None] & real & ~jnp.eye(len(real), dtype=bool)
    cosines = jnp.where(others, jnp.minimum(linear(places, places), 1 - 1e-6), -1)
    nearest = graphs.nearest(cosines, most + 1).similarity
    count = jnp.clip(2 * jnp.sqrt(rows * shares @ shares), 2, nearest.shape[1] - 1).astype(int)
    last = nearest[:, count, None] - 1e-6
    slope = real[:, None] / (nearest[:, :1] - last)
    # The cosines are symmetric, so the reverse edges need no transposed copy.
    weights = jnp.maximum(cosines - last, 0) * slope + jnp.maximum(cosines - last.T, 0) * slope.T
    return Graph(unit_sum(weights * others), 1 - nearest[:, :2].mean(axis=1, keepdims=True))


@pure()
def _add_votes(
    votes: Votes,
    places: Array,
    real: Mask,
    voters: Voters,
    space: Metric,
    hubs: Scalar,
    sharp: Scalar,
) -> Votes:
    cosines = jnp.where(voters.onehot.any(axis=1), linear(places, space.source(voters.rows)), -2)

    def crowding() -> Array:
        mean = unit_sum(real.astype(places.dtype)) @ jnp.exp(HUB_SHARPNESS * (cosines - 1))
        return hubs * (1 + jnp.log(mean + 1e-18) / HUB_SHARPNESS)

    fair = cosines - jax.lax.cond(hubs > 0, crowding, lambda: jnp.zeros_like(cosines[0]))
    peak = jnp.maximum(votes.peak, fair.max(axis=1, keepdims=True))
    total = jnp.exp(jnp.maximum(sharp * (fair - peak), -60)) @ voters.weights
    total += votes.total * jnp.exp(sharp * (votes.peak - peak))
    return Votes(peak, total, jnp.maximum(votes.nearness, cosines.max(axis=1, keepdims=True)))


def vote(
    space: Space, source: list[Voters], learnt: Metric, places: Array, hubs: Scalar, recipe: Recipe
) -> Votes:
    """A class's vote for a row is a soft maximum of the cosines to its source rows."""
    arrays, rows = padding.namespace(), len(places)
    least = arrays.full((rows, 1), -3, places.dtype)
    votes = Votes(least, arrays.zeros((rows, len(space.means)), places.dtype), least)
    for voters in source:
        votes = _add_votes(votes, places, space.real, voters, learnt, hubs, recipe.sharpness)
    return votes


def diffuse(walk: Array, seeds: Array, stay: Scalar) -> Array:
    """Averages over the graph, while each row returns to its seed with odds of `stay`."""
    scores = jax.lax.fori_loop(
        0, SWEEPS, lambda _, p: (walk @ p + stay * seeds) / (1 + stay), seeds
    )
    return unit_sum(scores)


def _with_shares(space: Space, chances: Array, power: Scalar) -> Array:
    """Rescales the classes until they have the source's shares (Sinkhorn), if `power` is 1."""

    def rescale(_: Array, chances: Array) -> Array:
        return unit_sum(chances * safe_divide(space.shares, space.mean(chances)))

    start = chances + 1e-12 * (space.shares > 0)
    return jax.lax.cond(power > 0, lambda: jax.lax.fori_loop(0, 20, rescale, start), lambda: start)


@pure()
def relabel(
    space: Space,
    scores: Array,
    learnt: Metric,
    places: Array,
    votes: Votes,
    graph: Graph,
    reading: Reading,
    smoothness: Scalar,
    recipe: Recipe,
) -> tuple[Float[Array, "m c"], Float[Array, " c"]]:
    """Returns new scores and class shares: the votes under a prior, smoothed over the graph."""
    classes, nearness = space.shares > 0, votes.nearness
    strength = votes.peak + jnp.log(votes.total + 1e-30) / recipe.sharpness
    lead = nearness - space.mean(nearness)
    voice = jnp.exp(recipe.trust * jnp.clip(lead / (jnp.sqrt(space.mean(lead**2)) + 1e-6), -4, 4))
    closeness = jnp.minimum(graph.spacing / jnp.maximum(1 - nearness, 1e-6), 3)
    stay = 1 / jnp.maximum(smoothness, 1e-6) + recipe.anchoring * closeness**4
    source_centres = learnt.source(space.means)

    def improve(_: Array, scores: Array) -> Array:
        centres = unit(soft_labels(scores).T @ places + recipe.pull * source_centres)
        evidence = strength + scores.any() * recipe.own_centres * (
            linear(places, centres) - strength
        )
        evidence = (evidence - evidence.max(1, where=classes, initial=-9, keepdims=True)) * classes
        gap = -space.mean(evidence).sum() / classes.sum()
        # This prior starves the small classes without feeding the largest.
        shares = space.estimated_shares(scores)
        prior = jnp.log(shares / (shares + recipe.saturation * shares @ shares) + 1e-30)
        logits = safe_divide(evidence, recipe.temperature * gap)
        logits += recipe.prior * (1 - reading.complete) * prior
        seeds = _with_shares(space, jax.nn.softmax(logits, where=classes), reading.complete)
        return diffuse(graph.walk, voice * seeds * space.real[:, None], stay)

    scores = jax.lax.fori_loop(0, 2, improve, scores)
    return scores, jnp.where(reading.complete > 0, space.shares, space.estimated_shares(scores))
