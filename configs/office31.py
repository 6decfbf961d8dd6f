"""Office-31, from 31 classes to 10.

python launch.py --config=configs/office31.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("office31")
    config.benchmark.methods = "no_adaptation,idsp,dcdf,auto"
    config.benchmark.features = "resnet50"
    config.benchmark.closed = False
    return config
