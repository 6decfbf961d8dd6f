"""52 tasks with random class subsets, long tails and large shifts. Needs the `peers` extra.

python launch.py --config=configs/wide_suite.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("wide_suite")
    config.benchmark.methods = (
        "no_adaptation,idsp,dcdf,auto,skada_coral,skada_subspace,skada_transport"
    )
    return config
