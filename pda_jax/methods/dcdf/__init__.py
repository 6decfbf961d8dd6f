"""DCDF: EM between a discriminative projection and label propagation.

Jing, Shao and Ding, "Discriminative Cross-Domain Feature Learning for Partial Domain Adaptation".
"""

from typing import Annotated, Any, NamedTuple

import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int

from pda_jax.methods.dcdf.model import Embedding, WalkModel
from pda_jax.methods.dcdf.problem import STEP, Problem, features, prepare
from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.settings import (
    Choice,
    Count,
    Fraction,
    Landmarks,
    NonNegative,
    Positive,
    Preprocess,
)
from pda_jax.ops import eigen, kernels, propagation, scatter
from pda_jax.ops._linalg import loops, padding
from pda_jax.ops._linalg.padding import pad, resized
from pda_jax.ops.blocks import map_rows
from pda_jax.ops.preprocessing import scale_domains, unit_sum
from pda_jax.ops.pure import Scalar, composed, fixed_noise, pure, shared
from pda_jax.ops.span import from_span

__all__ = ["Problem", "State", "fit", "init", "prepare", "step"]


class State(NamedTuple):
    soft: Float[Array, "m c"]
    weights: Float[Array, " c"]  # Of the classes, as used to find `soft`. Zero once dropped.
    source_gram: Float[Array, "e e"]  # Of the classes that have weight.
    pairs: eigen.Eigenpairs
    projection: Float[Array, "e k"]
    rounds: Int[Array, ""]
    settled: Bool[Array, ""]  # Whether the last round changed no label and dropped no class.


@method(overconfident=True, landmarks=2048)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    ridge: Positive = 0.1,
    dim: Count = 100,
    alpha_p: NonNegative = 1.0,
    alpha_c: NonNegative = 1.0,
    sigma: Positive = 0.1,
    threshold: Fraction = 1e-3,
    iterations: Count = 10,
    preprocess: Preprocess = "unit",
    kernel: Annotated[Any, Choice({"none": None} | kernels.KERNELS)] = "none",
    landmarks: Landmarks = None,
    mesh: Mesh | None = None,
) -> Fit:
    """Runs Algorithm 1. The scores are the soft labels.

    The details are `projection`, `source_embedding`, `target_embedding`, `rounds`,
    `label_history`, `weight_history` and the eigensolver's `residual`.

    Args:
        x_source: Raw source features.
        onehot: The source's labels.
        x_target: Raw target features.
        ridge: λ, the weight of the projection's norm.
        dim: k, the embedding's width. It is capped at a quarter of the rank.
        alpha_p: The weight of the cross-domain centre loss, Eq. 3.
        alpha_c: The weight of the clustering loss, Eq. 5.
        sigma: The scale of cosine distances in the edge weights.
        threshold: δ. A class whose mean soft label is not above it is dropped.
        iterations: The most rounds of EM.
        preprocess: `"unit"` rows, `"standardize"` each domain, or `"none"`.
        kernel: `"none"`, or `"linear"`, `"rbf"` or a function, to work on a kernel matrix's rows.
        landmarks: For memory linear in the rows, the walk is solved on this many target rows and
            twice as many source rows. All rows still shape the projection.
        mesh: The devices that share the rows, if there are `landmarks`.

    >>> x = jnp.array([[1.0, 0.1], [1.0, 0.2], [0.1, 1.0], [0.2, 1.0]])
    >>> fit(x, jnp.eye(2).repeat(2, axis=0), x[2:] + 0.05).scores.argmax(axis=1).tolist()
    [1, 1]
    """
    xs, xt, scaler = scale_domains(x_source, x_target, preprocess)
    source, target, basis = features(xs, xt, kernel, landmarks)
    problem, mean, span = prepare(source, onehot, target, landmarks, mesh)

    start = init(problem, xs, xt, sigma, dim, mesh)
    state, history = loops.iterate(
        lambda state: step(problem, state, ridge, dim, alpha_p, alpha_c, sigma, threshold, mesh),
        start,
        iterations,
        done=lambda state: state.settled,
        record=lambda state: _summary(state.soft, threshold),
    )

    (n, classes), m, arrays = onehot.shape, len(xt), padding.namespace()
    dim = min(dim, max(min(n + m, len(mean)) // 4, 1))
    projection = from_span(state.projection, *span) if span else state.projection
    embedding = Embedding(scaler, mean, resized(projection, len(mean), dim), basis, kernel)
    zs, zt = _project(problem.source, problem.target, state.projection)
    zs, zt, soft = resized(zs, n, dim), resized(zt, m, dim), resized(state.soft, m, classes)
    mass = onehot * arrays.asarray(state.weights)[:classes]
    anchors, mass = _anchors(problem, zs, mass, zt, soft)
    first = _summary(start.soft, threshold)
    labels, weights = (arrays.vstack(pair) for pair in zip(first, history, strict=True))
    return finish(
        soft,
        WalkModel(embedding, anchors, mass, sigma),
        arrays.asarray(state.settled) & (arrays.asarray(state.pairs.residual) <= eigen.TOLERANCE),
        projection=embedding.projection,
        source_embedding=zs,
        target_embedding=zt,
        rounds=state.rounds,
        label_history=labels[:, :m],
        weight_history=weights[:, :classes],
        residual=state.pairs.residual,
    )


PAPER = fit.defaults


@composed("dim", "mesh")
@shared
def init(
    problem: Problem,
    xs: Float[Array, "n d"],
    xt: Float[Array, "m d"],
    sigma: Scalar = PAPER["sigma"],
    dim: int = PAPER["dim"],
    mesh: Mesh | None = None,
) -> State:
    """Propagates labels over the graph of the original features, with room for `dim` dimensions."""
    arrays, size = padding.namespace(), len(problem.variance)
    dim = min(dim, max(size // 4, 1))
    count = min(dim + max(dim // 4, 16), size)  # Spare vectors speed Lanczos up.
    # Zero where the variance is, so that padding changes nothing.
    start = fixed_noise(size, count).T * (arrays.asarray(problem.variance).diagonal() > 0)
    start = start.astype(problem.variance.dtype)
    pairs = eigen.Eigenpairs(0 * start[:, 0], start, arrays.zeros((), start.dtype))
    weights = arrays.ones(problem.onehot.shape[1], start.dtype)
    soft = _propagate(problem, pad(xs, STEP), problem.onehot, pad(xt, STEP), sigma, mesh)
    status = arrays.asarray(0, "int32"), arrays.asarray(False)
    return State(soft, weights, problem.source_gram, pairs, 0 * start.T, *status)


@composed("mesh")
def step(
    problem: Problem,
    state: State,
    ridge: Scalar = PAPER["ridge"],
    dim: int | Int[Array, ""] = PAPER["dim"],
    alpha_p: Scalar = PAPER["alpha_p"],
    alpha_c: Scalar = PAPER["alpha_c"],
    sigma: Scalar = PAPER["sigma"],
    threshold: Scalar = PAPER["threshold"],
    mesh: Mesh | None = None,
) -> State:
    """One round of Algorithm 1. Here `dim` only masks columns, so it can be traced."""
    dim = padding.namespace().minimum(dim, problem.max_dim)
    weights, mass, source, target = _drop_absent_classes(problem, state, threshold)
    loss = scatter.total_scatter(source, target, 1.0, alpha_p, alpha_c)  # Eqs. 1 to 7
    start = state.pairs.vectors
    projection, pairs = eigen.projection(loss, problem.variance, ridge, dim, start)  # Eq. 9
    zs, zt = _project(problem.source, problem.target, projection)
    soft = _propagate(problem, zs, mass, zt, sigma, mesh)  # Eq. 8
    status = _status(state.soft, soft, state.rounds, threshold)
    return State(soft, weights, source.gram, pairs, projection, *status)


@pure(light=True)
def _drop_absent_classes(
    problem: Problem, state: State, threshold: Scalar
) -> tuple[Array, Array, scatter.Moments, scatter.Moments]:
    """Returns the class weights, the weighted source labels, and what is left of each domain."""
    weights = propagation.class_weights(state.soft, threshold)
    kept = weights > 0
    dropped = problem.onehot @ ((state.weights > 0) & ~kept) > 0
    source_gram = scatter.without_rows(state.source_gram, problem.source, dropped)
    source = scatter.moments(problem.source, problem.onehot * kept, source_gram)
    target = scatter.moments(problem.target, unit_sum(state.soft * kept), problem.target_gram)
    return weights, problem.onehot * weights, source, target


@pure(light=True)
def _project(source: Array, target: Array, projection: Array) -> tuple[Array, Array]:
    return source @ projection, target @ projection


@pure(light=True)
def _summary(soft: Array, threshold: Scalar) -> tuple[Array, Array]:
    return soft.argmax(axis=1), propagation.class_weights(soft, threshold)


@pure(light=True)
def _status(old: Array, new: Array, rounds: Array, threshold: Scalar) -> tuple[Array, Array]:
    before, after = _summary(old, threshold), _summary(new, threshold)
    same = jnp.all(before[0] == after[0]) & jnp.all((before[1] > 0) == (after[1] > 0))
    # The initial labels come from other features, so agreeing with them proves nothing.
    return rounds + 1, same & (rounds > 0)


def _anchors(problem: Problem, zs: Array, mass: Array, zt: Array, soft: Array) -> list[Array]:
    """Returns the walk's nodes and their labels, scaled by what each stands for."""
    sides = [(zs, mass), (zt, soft)]
    if problem.samples is not None:
        pairs = zip(sides, problem.samples, strict=True)
        sides = [(z[rows], y[rows] * counts[:, None]) for (z, y), (rows, counts) in pairs]
    return [padding.namespace().vstack(parts) for parts in zip(*sides, strict=True)]


def _propagate(
    problem: Problem, zs: Array, mass: Array, zt: Array, sigma: Scalar, mesh: Mesh | None
) -> Array:
    if problem.samples is None:
        return propagation.propagate(zs, mass, zt, sigma, problem.real)
    # Solve the walk on the sample, then let every row take one step into it.
    (sources, counts), (targets, target_counts) = problem.samples
    sampled = mass[sources] * counts[:, None] / target_counts[0]
    soft = propagation.propagate(zs[sources], sampled, zt[targets], sigma)
    soft = jnp.zeros((len(zt), mass.shape[1])).at[targets].set(soft)
    anchors, mass = _anchors(problem, zs, mass, zt, soft)
    return map_rows(lambda z: propagation.step(z, anchors, mass, sigma), zt, mesh=mesh)
