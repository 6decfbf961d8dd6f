"""Labels new rows with a saved model.

python launch.py --config=configs/predict.py \\
    --config.model=out/model.npz --config.data.target=new.csv
"""

from ml_collections import ConfigDict

from pda_jax.experiments.config import for_prediction


def get_config() -> ConfigDict:
    return for_prediction()
