"""The baseline that adaptation is measured against."""

from jax.sharding import Mesh
from jaxtyping import Array, Float

from pda_jax.methods import idsp
from pda_jax.methods.definition import Fit, method
from pda_jax.methods.idsp import solvers
from pda_jax.methods.settings import Kernel, Landmarks, Positive, Preprocess

SHARPNESS = 3.0  # Calibrates kernel ridge regression, whose scores are not probabilities.


@method(sharpness=SHARPNESS, landmarks=idsp.fit.landmarks, prepare=solvers.factor_source)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    ridge: Positive = 0.1,
    preprocess: Preprocess = "unit",
    kernel: Kernel = "rbf",
    width: Positive = 1.0,
    landmarks: Landmarks = None,
    mesh: Mesh | None = None,
) -> Fit:
    """Kernel ridge regression on the source's unit rows: IDSP without its graph."""
    settings = {"ridge": ridge, "preprocess": preprocess, "kernel": kernel, "width": width}
    return idsp.fit(
        x_source, onehot, x_target, graph="none", landmarks=landmarks, mesh=mesh, **settings
    )
