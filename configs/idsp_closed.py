"""IDSP with the paper's closed-set setting, for a target that has every class.

python launch.py --config=configs/idsp_closed.py
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("idsp")
    config.method.smoothness = 1.0  # γ. The rest is as in idsp.py.
    return config
