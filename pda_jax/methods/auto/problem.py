"""From raw rows to what a labelling starts from: both domains in each view."""

from typing import NamedTuple

from jaxtyping import Array, Float

from pda_jax.methods.auto import discriminants, views
from pda_jax.methods.auto.rounds import Space, Voters
from pda_jax.ops import blocks
from pda_jax.ops._linalg import loops, padding
from pda_jax.ops._linalg.padding import CLASSES, resized
from pda_jax.ops.lowrank import spread_rows
from pda_jax.ops.pure import Scalar, pure, shared


class Problem(NamedTuple):
    """Both domains in one view."""

    space: Space
    source: list[Voters]
    basis: Float[Array, "d k"]


class Sample(NamedTuple):
    x_source: Float[Array, "n d"]
    onehot: Float[Array, "n c"]
    x_target: Float[Array, "m d"]
    shares: Float[Array, " c"]  # Of the whole source.


@shared
def sample(x_source: Array, onehot: Array, x_target: Array, landmarks: int | None) -> Sample:
    """Returns at most `landmarks` rows of each domain, or 16 a class if that is more."""
    arrays, shares = padding.namespace(), onehot.mean(axis=0)
    most = max(landmarks, 16 * len(shares)) if landmarks else max(len(x_source), len(x_target))
    if len(x_source) > most:
        rows = arrays.asarray(spread_rows(x_source, most, onehot.argmax(axis=1))[0])
        x_source, onehot = x_source[rows], onehot[rows]
    if len(x_target) > most:
        x_target = x_target[arrays.asarray(spread_rows(x_target, most)[0])]
    return Sample(x_source, onehot, x_target, shares)


@shared
def problems(
    x_source: Array, onehot: Array, x_target: Array, shares: Array, dim: int, denoising: Scalar
) -> tuple[views.Columns, list[Problem]]:
    arrays, (n, width), m = padding.namespace(), x_source.shape, len(x_target)
    # Both domains are cut alike, so that the many widths of data share a few programs.
    source, target = (blocks.cut(x, fit="whole") for x in (x_source, x_target))
    columns, seen = views.look(source + target, n + m, width, dim)
    size, classes = padding.rounded(m, blocks.rung(m)), padding.rounded(len(shares), CLASSES)
    hard = resized(onehot, sum(len(block.rows) for block in source), classes)
    both = hard, hard / arrays.maximum(hard.sum(axis=0), 1)
    labels = [*zip(*(arrays.split(y, len(source)) for y in both), strict=True)]

    def problem(view: views.View) -> Problem:
        parts = [Voters(z, *y) for z, y in zip(view.blocks, labels, strict=False)]
        dims, dtype = view.basis.shape[1], view.basis.dtype
        means, within = arrays.zeros((classes, dims), dtype), arrays.zeros((dims, dims), dtype)
        for voters in parts:
            means = _add_means(means, voters)
        for i, voters in enumerate(parts):
            within, parts[i] = _add_scatter(within, voters, means, float(n), denoising)
        rows = blocks.join(view.blocks[len(source) :], size)
        facts = resized(shares, classes), means, within, float(min(width, dim))
        return Problem(padding.place(Space(*facts, rows, padding.real(m, size))), parts, view.basis)

    def with_classes_in_sight(view: views.View) -> Problem:
        usual = problem(view)
        outside, matters = discriminants.examine(view, usual.source, usual.space, n)
        given = outside, view, usual.source, usual.space, n, width
        return loops.when(matters, lambda: problem(discriminants.include(*given)), usual)

    return columns, [*map(with_classes_in_sight if width > dim else problem, seen)]


@pure(light=True)
def _add_means(means: Array, voters: Voters) -> Array:
    return means + voters.weights.T @ voters.rows


@pure(light=True)
def _add_scatter(
    within: Array, voters: Voters, means: Array, count: Scalar, denoising: Scalar
) -> tuple[Array, Voters]:
    """Also draws each row toward its class's mean."""
    residual = voters.rows - voters.onehot @ means
    drawn = voters._replace(rows=voters.rows - denoising * residual)
    return within + residual.T @ residual / count, drawn
