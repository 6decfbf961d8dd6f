"""From a config to the files in a work directory."""

import pathlib

from ml_collections import ConfigDict

from pda_jax.experiments import bench, single
from pda_jax.experiments.config import completed
from pda_jax.experiments.workdir import Workdir
from pda_jax.host import files

RUNS = {"fit": single.run, "sweep": single.run, "predict": single.predict, "benchmark": bench.run}


def run(config: ConfigDict, workdir: files.Path | None = None) -> pathlib.Path:
    """Does what `launch.py` does, and returns the work directory: a new one, if none is given."""
    config = completed(config)
    with Workdir(workdir, config) as folder:
        RUNS[config.run](config, folder)
        return folder.folder
