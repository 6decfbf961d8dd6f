"""Partial domain adaptation in JAX."""

from pda_jax import methods, ops
from pda_jax.api.adaptation import Prepared, adapt, prepare, refine
from pda_jax.api.result import Result, load
from pda_jax.host.programs import keep_compiled
from pda_jax.methods import Fit
from pda_jax.sweeps.cross_validation import cross_validate
from pda_jax.sweeps.engine import sweep
from pda_jax.sweeps.swept import Swept

__version__ = "0.2.0"
__all__ = [
    "Fit",
    "Prepared",
    "Result",
    "Swept",
    "adapt",
    "cross_validate",
    "keep_compiled",
    "load",
    "methods",
    "ops",
    "prepare",
    "refine",
    "sweep",
]
