"""SCS-LP, with the settings of its authors' code.

python launch.py --config=configs/scs_lp.py
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("scs_lp")
    config.method.dim = 128
    config.method.neighbors = 10
    config.method.iterations = 10
    return config
