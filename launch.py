"""Runs a config: `python launch.py --config=configs/idsp.py`."""

from pda_jax.experiments import cli

if __name__ == "__main__":
    cli.run()
