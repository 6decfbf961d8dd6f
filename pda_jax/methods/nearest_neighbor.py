"""The simplest baseline."""

from jaxtyping import Array, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import NeighborModel
from pda_jax.methods.settings import Preprocess
from pda_jax.ops.preprocessing import scale_domains


@method(overconfident=True)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    preprocess: Preprocess = "unit",
) -> Fit:
    """Gives each target row the label of the source row with the largest cosine."""
    xs, _, scaler = scale_domains(x_source, x_target, preprocess)
    model = NeighborModel(scaler, xs, onehot, count=1)
    return finish(model(x_target), model)
