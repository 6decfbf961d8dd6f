"""The IDSP paper's grid of 1,000 points, and a fit at the one chosen without labels.

python launch.py --config=configs/idsp_sweep.py --config.grid.ridge="(0.1, 1.0)"
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_sweep


def get_config() -> ConfigDict:
    config = for_sweep("idsp")
    config.grid.ridge = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
    config.grid.smoothness = config.grid.ridge
    config.grid.neighbors = tuple(range(1, 11))
    return config
