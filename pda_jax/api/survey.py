"""A map of the target that is the same for every method: its graph, and what is new in it."""

import dataclasses
import functools
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pda_jax.host import machine, stages
from pda_jax.methods.auto import problem, rounds
from pda_jax.methods.auto.model import ViewEmbedding
from pda_jax.methods.auto.recipe import Recipe
from pda_jax.methods.models import Model, pad_rows, part
from pda_jax.ops import blocks, checking, novelty
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, Mask, resized
from pda_jax.ops.interpolation import weigh
from pda_jax.ops.lowrank import spread_rows
from pda_jax.ops.search import exact_search

SOURCE_ROWS, TARGET_ROWS = 512, 2048  # The most that are mapped. The others count as new rows.
DIM, NEIGHBORS = 128, 20


class Landmarks(NamedTuple):
    """The source's rows that are mapped, as many of each class."""

    features: Any
    onehot: Any
    shares: Any  # Of the whole source.

    @classmethod
    def of(cls, x: np.ndarray, onehot: np.ndarray) -> Self:
        classes = (np.cumsum(onehot.any(axis=0)) - 1)[onehot.argmax(axis=1)]
        rows = spread(x, max(SOURCE_ROWS, 4 * onehot.shape[1]), classes)
        return cls(x[rows], onehot[rows], onehot.mean(axis=0))


def spread(x: np.ndarray, most: int, groups: np.ndarray | None = None) -> np.ndarray:
    with machine.quiet_blas(), stages.staged():
        return np.unique(spread_rows(x, most, groups)[0])


@part
class Survey(Model):
    """Gives a row the `values` of the nearest mapped rows. The first is their novelty.

    Attributes:
        embed: Places a raw row in the first view.
        rows: The target's rows that are mapped.
        places: Those, in every view.
        anchors: The same in the first view, then the source's landmarks, moved by the shift.
        values: One row for each anchor.
        reach: Beyond this distance from every anchor, a row is new whatever they are.
    """

    embed: ViewEmbedding
    rows: np.ndarray
    places: Float[Array, "m v k"]
    anchors: Float[Array, "a k"]
    values: Float[Array, "a c"]
    reach: float
    real: Mask | None = None

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        found = exact_search(places := self.embed(x), self.anchors, 8, real=self.real)
        far = jax.nn.sigmoid(6 * jnp.log(jnp.maximum(1 - found.similarity[:, :1], 0) / self.reach))
        values = weigh(places, self.anchors, self.values, found)
        return (1 - far) * values + far * (jnp.arange(values.shape[1]) == 0)

    def padded(self) -> tuple[Self, int]:
        anchors, values = pad_rows(self.anchors), pad_rows(self.values, CLASSES)
        real, none = np.arange(len(anchors)) < len(self.anchors), self.rows[:0]
        grown: dict[str, Any] = {
            "anchors": anchors,
            "values": values,
            "real": real,
            "rows": none,
            "places": none,
        }
        return dataclasses.replace(self, **grown), self.values.shape[1]

    @functools.cached_property
    def covariance(self) -> Float[Array, "p p"]:
        """How far the errors of any two mapped rows go together, with padding."""
        return checking.walk_kernel(connect(self.places)[0])

    def holding(self, values: np.ndarray) -> Self:
        """Returns the survey with these values for the target's mapped rows."""
        blank = np.zeros((len(self.anchors) - len(values), values.shape[1]))
        return dataclasses.replace(self, values=np.float32(np.vstack([values, blank])))  # type: ignore[arg-type]

    def over(self, x_target: np.ndarray) -> np.ndarray:
        """Returns the values of all the target's rows."""
        if len(x_target) == len(self.rows):
            return np.array(self.values[: len(self.rows)])
        with stages.staged():
            values = np.array(self(x_target))
        values[self.rows] = self.values[: len(self.rows)]
        return values


def connect(places: Float[Array, "m v k"]) -> tuple[Float[Array, "p p"], Mask]:
    """Returns a random walk's steps over all the views, with padding, and its real rows."""
    arrays, size = padding.namespace(), padding.rounded(len(places), blocks.rung(len(places)))
    joint = places.reshape(len(places), -1) / arrays.float32(np.sqrt(places.shape[1]))
    joint, real = resized(joint, size, 3 * (DIM + 1)), padding.real(len(places), size)
    typical = arrays.full(4, 1 / 4, joint.dtype)  # Shares that suit most targets.
    return rounds.connect(joint, real, typical, NEIGHBORS).walk, real


def make(source: Landmarks, x_target: Any, chances: np.ndarray, rows: np.ndarray) -> Survey:
    """Maps these `rows` of a target, given a method's probabilities of the source's classes."""
    (count, width), n = (len(rows), x_target.shape[1]), len(source.features)
    dims = min(width, DIM)
    with machine.quiet_blas(), stages.staged():
        columns, views = problem.problems(
            source.features, source.onehot, x_target[rows], source.shares, DIM, Recipe().denoising
        )
        spaces = jax.device_get([view.space for view in views])
        even = spaces[0].real / np.float32(count)
        spheres = [novelty.centred(s.target, even @ s.target, even, s.dims) for s in spaces]
        kept = [*range(dims), -1]
        places: Any = np.stack([np.asarray(z)[:count, kept] for z, _ in spheres], axis=1)
        walk, real = connect(places)
        chances = resized(chances[rows].astype(np.float32), len(real), len(spaces[0].shares))
        voters = [jax.tree.map(lambda *blocks: np.vstack(blocks), *v.source) for v in views]
        signs = [
            novelty.signs(
                v.rows, v.weights, s.shares, s.within, s.target, real, walk, chances, s.dims
            )
            for v, s in zip(voters, spaces, strict=True)
        ]
        values = novelty.estimate(np.stack(signs), chances, float(len(source.shares)), walk, real)

        first, height = spaces[0], jax.device_get(spheres[0][1])
        centre = (shares := even @ chances) @ first.means
        moved = novelty.centred(voters[0].rows, centre, voters[0].weights @ shares, first.dims)[0]
        embed = ViewEmbedding(
            jax.tree.map(lambda x: np.asarray(x)[..., :width], columns),
            padding.namespace().asarray(0, np.int32),
            resized(np.asarray(views[0].basis), width, dims),
            -(even @ first.target)[:dims],
            height,
        )
        anchors: Any = np.vstack([places[:, 0], np.asarray(moved)[:n, kept]])
        survey = Survey(embed, rows, places, anchors, values, _reach(anchors))
    return survey.holding(np.asarray(values)[:count, None])


def _reach(anchors: np.ndarray) -> float:
    """Returns a few times the distance within which most anchors have another."""
    some = anchors[:: -(-len(anchors) // 128)]
    distances = 1 - some @ anchors.T
    nearest = np.where(distances > 1e-5, distances, 2).min(axis=1)
    return 2 * float(np.quantile(nearest, 0.97))
