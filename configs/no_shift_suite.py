"""75 tasks on one domain cut in two, where adapting must do no harm.

python launch.py --config=configs/no_shift_suite.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("no_shift_suite")
    config.benchmark.methods = "no_adaptation,logistic,random_forest,idsp,auto"
    return config
