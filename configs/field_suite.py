"""126 tasks on 21 datasets from outside vision: sensors, text, spectra and single cells.

python launch.py --config=configs/field_suite.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("field_suite")
    config.benchmark.methods = "no_adaptation,logistic,random_forest,idsp,auto"
    return config
