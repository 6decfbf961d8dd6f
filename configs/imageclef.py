"""ImageCLEF-DA, as a closed set.

python launch.py --config=configs/imageclef.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("imageclef")
    config.benchmark.methods = "no_adaptation,idsp,idsp_jda,auto"
    config.benchmark.features = "resnet50"
    config.benchmark.closed = True
    return config
