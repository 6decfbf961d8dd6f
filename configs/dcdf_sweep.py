"""A DCDF grid over alpha_p, alpha_c and dim, and a fit at the point chosen without labels.

python launch.py --config=configs/dcdf_sweep.py --config.grid.sigma="(0.1, 0.2)"
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_sweep


def get_config() -> ConfigDict:
    config = for_sweep("dcdf")
    config.grid.alpha_p = (0.01, 0.1, 1.0, 10.0, 100.0)
    config.grid.alpha_c = config.grid.alpha_p
    config.grid.dim = (20, 50, 100)
    return config
