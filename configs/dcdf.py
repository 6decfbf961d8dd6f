"""DCDF with the paper's settings. It scores 58.9% on the embedded digits.

python launch.py --config=configs/dcdf.py

Add --config.cross_validate to choose alpha_p and alpha_c on the source, as the paper does.
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_method


def get_config() -> ConfigDict:
    config = for_method("dcdf")
    config.method.preprocess = "unit"
    config.method.kernel = "none"  # Or "linear", "rbf" or a function, to project the kernel's rows.
    config.method.alpha_p = 1.0  # Eq. 3's weight.
    config.method.alpha_c = 1.0  # Eq. 5's weight.
    config.method.ridge = 0.1  # λ
    config.method.dim = 100  # k
    config.method.sigma = 0.1
    config.method.threshold = 1e-3  # δ
    config.method.iterations = 10
    return config
