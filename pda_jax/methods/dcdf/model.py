"""DCDF's rule for new rows."""

import dataclasses
from typing import Self

from jaxtyping import Array, Float

from pda_jax.methods.models import Model, pad_rows, part, static
from pda_jax.ops import kernels, propagation
from pda_jax.ops._linalg.padding import CLASSES
from pda_jax.ops.preprocessing import Scaler
from pda_jax.ops.pure import Scalar


@part
class Embedding:
    """Preprocessing, then the kernel with `basis` if there is one, then an affine map."""

    scaler: Scaler
    mean: Float[Array, " e"]
    projection: Float[Array, "e k"]
    basis: Float[Array, "e d"] | None = None
    kernel: kernels.Kernel | None = static(default=None)

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k"]:
        x = self.scaler(x)
        if self.kernel and self.basis is not None:
            x = self.kernel(x, self.basis)
        return (x - self.mean) @ self.projection


@part
class WalkModel(Model):
    """Scores a row by one step of the random walk: a weighted mean of fitted rows' labels."""

    embed: Embedding
    anchors: Float[Array, "n k"]
    mass: Float[Array, "n c"]
    sigma: Scalar

    def score(self, x: Float[Array, "m d"]) -> Float[Array, "m c"]:
        return propagation.step(self.embed(x), self.anchors, self.mass, self.sigma)

    def padded(self) -> tuple[Self, int]:
        e = self.embed
        if e.basis is not None:
            mean, projection, basis = map(pad_rows, (e.mean, e.projection, e.basis))
            e = Embedding(e.scaler, mean, projection, basis, e.kernel)
        anchors, mass = pad_rows(self.anchors), pad_rows(self.mass, CLASSES)
        return dataclasses.replace(self, embed=e, anchors=anchors, mass=mass), self.mass.shape[1]
