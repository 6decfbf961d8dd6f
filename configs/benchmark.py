"""Every method on seeded draws of classes, between every two domains in a folder of yours.

python launch.py --config=configs/benchmark.py --config.benchmark.folder=DOMAINS --workdir=out
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("")
    config.benchmark.methods = (
        "no_adaptation,nearest_neighbor,network,idsp,idsp_jda,dcdf,scs_lp,auto"
    )
    config.benchmark.protocol = "partial"  # Or closed, long_tail, open, paper.
    config.benchmark.draws = 5
    config.benchmark.classes = ""  # Half. Several, as in "5,10,20", give a curve.
    config.benchmark.rows_per_class = 0  # All.
    return config
