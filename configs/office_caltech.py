"""Office-Caltech, from 10 classes to 5. The DCDF paper's table is on features=decaf.

python launch.py --config=configs/office_caltech.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("office_caltech")
    config.benchmark.methods = "no_adaptation,idsp,dcdf,auto"
    config.benchmark.features = "resnet50"
    config.benchmark.closed = False
    return config
