"""IDSP's graph ablations and IDSP-JDA: the paper's Fig. 3 and Table VI.

python launch.py --config=configs/ablations.py --config.benchmark.folder=DATA
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_benchmark


def get_config() -> ConfigDict:
    config = for_benchmark("office31")
    config.benchmark.methods = "idsp_np,idsp_cst,idsp_st,idsp,idsp_jda,idsp_eq8"  # See common.py.
    config.benchmark.features = "resnet50"
    config.benchmark.closed = False
    return config
