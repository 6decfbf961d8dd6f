"""Configs that name a user's own parts, and mistakes in configs."""

import json
import pathlib
import traceback

import numpy as np
import pytest
import suites
from problems import blobs

from pda_jax import methods
from pda_jax.experiments import cli, config, scripts
from pda_jax.experiments.bench import layouts, protocols

XS, YS, XT, YT = blobs()
MINE = """
from pda_jax.experiments.config import for_benchmark, for_method, for_sweep

def centroids(x_source, onehot, x_target, *, power=2.0):
    return (x_target @ x_source.T @ onehot).clip(0) ** power

def broken(x_source, onehot, x_target):
    return x_target[:, : int("seven")]

def dot(a, b):
    return a @ b.T

def get_config(kind):
    config = {
        "method": lambda: for_method(centroids),
        "sweep": lambda: for_sweep(centroids, {"power": [1, 2]}),
        "broken": lambda: for_method(broken),
        "table": lambda: for_benchmark("office_caltech", ["idsp", centroids, "linear"]),
    }.get(kind, lambda: for_method("idsp"))()
    if kind == "kernel":
        config.method.kernel = dot
    if kind == "table":
        config.variants.linear = {"method": "idsp", "kernel": dot}
    if kind == "misspelt":
        config.data.sorce = "s.npz"
    if kind == "raises":
        open("no such file")
    return config
"""
DATA = ["--config.data.source=s.npz", "--config.data.target=t.npz", "--noconfig.report"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pathlib.Path("mine.py").write_text(MINE)
    np.savez("s.npz", features=XS, labels=YS)
    np.savez("t.npz", features=XT, labels=YT)


def launch(name, *flags):
    return cli.main(["launch.py", "--config", name, "--workdir=out", *flags])


def accuracy():
    return json.loads(pathlib.Path("out/metrics.json").read_text())["accuracy"]


@pytest.mark.parametrize("kind", ["method", "sweep", "kernel"])
def test_own_parts_run_and_repeat(kind, capsys):
    assert launch(f"mine.py:{kind}", *DATA, f"--config.report={kind == 'sweep'}") == 0
    assert "no model.npz" in capsys.readouterr().out
    first = accuracy()
    assert launch("out/config.json", "--noconfig.report") == 0
    assert accuracy() == first > 0.9


def test_own_parts_in_a_table():
    x, y, *_ = blobs(n=40, classes=10, noise=0.1)
    pathlib.Path("office_caltech_resnet50").mkdir()
    for domain in "dslr", "webcam":
        np.savez(f"office_caltech_resnet50/{domain}.npz", features=x, labels=y)
    flags = "--config.benchmark.folder=.", "--config.benchmark.domains=dslr,webcam"
    assert launch("mine.py:table", *flags) == 0
    first = accuracy()
    assert [*first] == ["idsp", "centroids", "linear"]
    assert launch("out/config.json", "--noconfig.report") == 0
    assert accuracy() == first
    assert launch("office_caltech", *flags, "--config.benchmark.methods=mine.py:centroids") == 0
    assert accuracy() == {"centroids": first["centroids"]}


@pytest.mark.parametrize(("kind", "line"), [("broken", 'int("seven")'), ("raises", "no such file")])
def test_the_users_own_exception_keeps_its_traceback(kind, line):
    with pytest.raises((ValueError, OSError)) as caught:
        launch(f"mine.py:{kind}", *DATA)
    assert line in "".join(traceback.format_tb(caught.tb))


@pytest.mark.parametrize(
    ("name", "flag", "nearest"),
    [
        ("idsp", "--config.metod.ridge=1", "method"),
        ("idsp", "--config.method.rigde=1", "ridge"),
        ("idsp", "--noconfig.reprot", "report"),
        ("office31", "--config.benchmark.method=idsp", "methods"),
        ("mine.py:misspelt", "--noconfig.report", "source"),
        ("idsp", "--config.method.kernel=mine.py:dott", "dot"),
    ],
)
def test_a_misspelt_field_gets_its_nearest_match(name, flag, nearest, capsys):
    assert launch(name, flag) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.endswith(f"Did you mean {nearest!r}?")


def test_a_path_may_hold_a_colon(monkeypatch):
    monkeypatch.setattr("importlib.machinery.SourceFileLoader.load_module", None, raising=False)
    assert scripts.split(r"C:\runs\a.py:small") == (r"C:\runs\a.py", "small")
    pathlib.Path("C:").mkdir()
    pathlib.Path("C:/a.py").write_text(
        (config.STOCK / "idsp_closed.py").read_text("utf-8"), "utf-8"
    )
    assert config.load("C:/a.py").method.smoothness == 1


@pytest.mark.parametrize("name", sorted({*config.stock()} & {*methods.METHODS}))
def test_a_methods_config_shows_its_defaults(name):
    assert config.load(name).method.to_dict() == {"name": name, "path": "auto"} | methods.defaults(
        name
    )


@pytest.mark.parametrize("name", layouts.SUITES)
def test_a_suites_tasks_are_cut_as_its_definition_says(name, shared):
    (given := config.for_benchmark(name)).benchmark.folder = str(shared / "data")
    tasks = protocols.tasks(given)
    for task, definition in [*zip(tasks, suites.tasks(name), strict=True)][::7]:
        (source, target), expected = task.load(), suites.arrays(definition, shared / "data")
        found = source.features, source.labels, target.features, target.labels
        assert all(map(np.array_equal, found, expected))


def test_a_suite_runs_beside_plain_classifiers(shared):
    flags = f"--config.benchmark.folder={shared / 'data'}", "--noconfig.report"
    domain = suites.tasks("no_shift_suite")[-1]["source"]
    assert launch("no_shift_suite", *flags, f"--config.benchmark.domains={domain}") == 0
    assert min(accuracy()[name] for name in ("logistic", "random_forest", "auto")) > 0.9
