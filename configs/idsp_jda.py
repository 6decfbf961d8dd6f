"""IDSP with distribution alignment.

python launch.py --config=configs/idsp_jda.py
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("idsp_jda")
    config.method.alignment = 10.0  # MEDA's λ. The rest is as in idsp.py.
    config.method.iterations = 10
    return config
