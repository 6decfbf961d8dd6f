"""Fitted models, which are pytrees that score raw target rows, and those that methods share."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, dataclass_transform

import jax
import numpy as np
from jaxtyping import Array, Float

from pda_jax.ops import blocks, kernels, regression
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import CLASSES, Mask, pad
from pda_jax.ops.interpolation import interpolate
from pda_jax.ops.preprocessing import Scaler
from pda_jax.ops.pure import Scalar, composed, pure, shared

Embed = Callable[[Array], Array]
PARTS: dict[str, type] = {"Scaler": Scaler}  # What a saved model may be made of.


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def part[T](cls: type[T]) -> type[T]:
    """Makes a class a pytree that can be saved, under its name."""
    PARTS[cls.__name__] = jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))
    return cls


def static(**default: Any) -> Any:
    return dataclasses.field(metadata={"static": True}, **default)


class Model:
    """Scores any number of raw target rows when called."""

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        raise NotImplementedError

    def padded(self) -> tuple[Self, int]:
        """Returns an equal model of rounded shapes, and how many of its classes are real."""
        raise NotImplementedError

    @composed()
    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        model, classes = _padded(self)
        # Single rows are common, and should not cost a whole block.
        parts = [pad(x, 8)] if len(x) <= 8 else [block.rows for block in blocks.cut(x)]
        scores = blocks.join([_score(model, rows) for rows in parts], len(x))
        return padding.resized(scores, len(x), classes)


@shared
def _padded(model: Model) -> tuple[Model, int]:
    grown, classes = model.padded()
    return padding.place(grown), classes


@pure()
def _score(model: Model, x: Array) -> Array:
    return blocks.map_rows(model.score, x)


def pad_rows(x: Array, *steps: int) -> Array:
    return pad(x, blocks.step(len(x)), *steps)


@part
class KernelModel(Model):
    """Scores a row by its kernel with the fitted rows: Eq. 10 of Li and Chen."""

    embed: Embed
    rows: Float[Array, "n d"]
    coefficients: Float[Array, "n c"]
    width: Scalar
    kernel: kernels.Kernel = static()

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        similarity = kernels.with_width(self.kernel, self.width)
        return regression.representer(similarity(self.embed(x), self.rows), self.coefficients)

    def padded(self) -> tuple[Self, int]:
        rows, alpha = pad_rows(self.rows), pad_rows(self.coefficients, CLASSES)
        return dataclasses.replace(self, rows=rows, coefficients=alpha), self.coefficients.shape[1]


@part
class NeighborModel(Model):
    """Scores a row by interpolating the scores of the nearest fitted rows."""

    embed: Embed
    anchors: Float[Array, "n k"]
    scores: Float[Array, "n c"]
    count: int = static(default=8)
    real: Mask | None = None

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        return interpolate(self.embed(x), self.anchors, self.scores, self.count, self.real)

    def padded(self) -> tuple[Self, int]:
        anchors, scores = pad_rows(self.anchors), pad_rows(self.scores, CLASSES)
        real = np.arange(len(anchors)) < len(self.anchors)
        grown = dataclasses.replace(self, anchors=anchors, scores=scores, real=real)
        return grown, self.scores.shape[1]
