"""Office-Home, from 65 classes to 25.

python launch.py --config=configs/office_home.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("office_home")
    config.benchmark.methods = "no_adaptation,idsp,dcdf,auto"
    config.benchmark.features = "resnet50"
    config.benchmark.closed = False
    return config
