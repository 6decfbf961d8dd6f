"""A classifier trained with optax under a smoothness penalty.

python launch.py --config=configs/network.py --config.method.penalty=consistency
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("network")
    config.method.penalty = "graph"  # Or "jacobian", "consistency" or "none".
    config.method.smoothness = 3.0
    config.method.ridge = 1.0
    config.method.hidden = 0
    config.method.iterations = 100
    config.method.learning_rate = 0.1
    return config
