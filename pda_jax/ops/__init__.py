"""Pure, jitted building blocks: arrays in, arrays out."""

from pda_jax.ops import (
    blocks,
    checking,
    eigen,
    graphs,
    interpolation,
    kernels,
    lowrank,
    metric,
    novelty,
    preprocessing,
    propagation,
    regression,
    scatter,
    search,
    smoothness,
    solvers,
    span,
    tiles,
)
from pda_jax.ops._linalg import loops, padding
from pda_jax.ops._linalg.padding import CLASSES

__all__ = [
    "CLASSES",
    "blocks",
    "checking",
    "eigen",
    "graphs",
    "interpolation",
    "kernels",
    "loops",
    "lowrank",
    "metric",
    "novelty",
    "padding",
    "preprocessing",
    "propagation",
    "regression",
    "scatter",
    "search",
    "smoothness",
    "solvers",
    "span",
    "tiles",
]
