"""IDSP with the paper's partial setting. It scores 91.6% on the embedded digits.

python launch.py --config=configs/idsp.py
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("idsp")
    config.method.preprocess = "standardize"
    config.method.kernel = "rbf"  # Or a function of two sets of rows.
    config.method.width = 1.0
    config.method.graph = "target"  # Eq. 7. Or a function of `graphs.Edges`.
    config.method.laplacian = "auto"  # Normalized, but on large targets. Eq. 8 is "unnormalized".
    config.method.neighbors = 10  # p
    config.method.ridge = 0.1  # λ
    config.method.smoothness = 5.0  # γ
    return config
