"""The method for your own data. It scores 86.0% on the embedded digits.

python launch.py --config=configs/auto.py \\
    --config.data.source=labelled.csv --config.data.target=unlabelled.csv
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("auto")
    config.method.smoothness = 10.0
    config.method.neighbors = 25
    config.method.dim = 128
    config.method.iterations = 3
    return config
