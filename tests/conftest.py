import os
import pathlib

import pytest


@pytest.fixture(scope="session", autouse=True)
def _cache_of_its_own(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the benchmark data, as `data/`, `files/`, `images/`, `reference/`."""
    if "PDA_JAX_DATA" not in os.environ:
        pytest.skip("PDA_JAX_DATA is not set")
    return pathlib.Path(os.environ["PDA_JAX_DATA"])
