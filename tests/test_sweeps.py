import itertools
import os
import pathlib
import socket
import subprocess
import sys

import numpy as np
import plain
import pytest
from problems import benchmark_task, blobs

import pda_jax
from pda_jax.experiments import config
from pda_jax.host import machine
from pda_jax.methods import METHODS
from pda_jax.methods.idsp import grid as idsp_grid
from pda_jax.methods.settings import Choice
from pda_jax.sweeps import checkpoints, plans, selection

XS, YS, XT, YT = blobs(noise=2.0)
GRID = {
    "neighbors": [1, 4, 10],
    "smoothness": [0.01, 0.3, 1, 10, 30],
    "ridge": [0.01, 0.1, 1, 3, 10],
}


def points(grid):
    for index in np.ndindex(*map(len, grid.values())):
        yield index, {name: grid[name][i] for name, i in zip(grid, index, strict=True)}


@pytest.mark.parametrize("width", [3, 24])  # With three, the reduced kernel is singular.
def test_every_idsp_point_matches_the_reference(width):
    xs, ys, xt, _ = blobs(d=width, noise=2.0)
    labels = pda_jax.sweep(xs, ys, xt, grid=GRID).labels
    for index, point in points(GRID):
        assert np.mean(labels[index] == plain.idsp(xs, ys, xt, **point).argmax(axis=1)) >= 0.98


def test_interpolation_holds_for_any_spectrum():
    ridges, poles = np.geomspace(1e-3, 10, 100), np.geomspace(1e-9, 1e9, 500)[:, None]
    nodes, weights = idsp_grid.interpolation(ridges)
    assert len(nodes) <= 12
    np.testing.assert_allclose(1 / (poles + nodes) @ weights.T, 1 / (poles + ridges), rtol=5e-3)


def other_values(method, name):
    valid, default = METHODS[method].valid[name], METHODS[method].defaults[name]
    if isinstance(valid, Choice):
        return [*valid.values]
    return [default, 0.5 * default] if valid.kind is float else [default, 2]


def assert_points_equal_single_fits(method, grid, **fixed):
    swept = pda_jax.sweep(XS, 10 * YS, XT, method, grid=grid, **fixed)
    for index, point in points(grid):
        single = pda_jax.adapt(XS, 10 * YS, XT, method, **point, **fixed)
        assert np.mean(swept.labels[index] == single.labels) >= 0.98, point
    return swept


@pytest.mark.parametrize(("method", "name"), [(m, n) for m in METHODS for n in METHODS[m].defaults])
def test_every_hyperparameter_is_an_axis(method, name):
    fixed = {"path": "large"} if name == "landmarks" else {}
    values = [64, 32] if name == "landmarks" else other_values(method, name)
    if name == "preprocess" and "width" in METHODS[method].defaults:
        fixed["width"] = 5.0  # Raw rows are far apart.
    assert_points_equal_single_fits(method, {name: values}, **fixed)


@pytest.mark.parametrize("vmapped", [False, True])
@pytest.mark.parametrize(
    ("method", "grid", "fixed"),
    [
        ("dcdf", {"dim": [2, 6], "sigma": [0.1, 0.3], "alpha_c": [0.1, 10.0]}, {"alpha_p": 2.0}),
        ("idsp", GRID, {}),
        ("idsp", {"laplacian": ["normalized", "unnormalized"], "ridge": [0.01, 1.0]}, {}),
        ("idsp", {"smoothness": [0.1, 9.0], "graph": ["all", "none"], "ridge": [0.01, 1.0]}, {}),
        ("idsp", {"neighbors": [2, 10], "smoothness": [0.1, 9.0]}, {"graph": "domains"}),
        ("idsp", {"smoothness": [0.1, 9.0]}, {"path": "large"}),
        ("auto", {"smoothness": [0.1, 20.0]}, {}),
        ("network", {"smoothness": [0.0, 20.0]}, {}),
    ],
)
def test_grid_points_equal_single_fits(method, grid, fixed, vmapped, monkeypatch):
    if vmapped:  # As on an accelerator.
        monkeypatch.setattr(machine, "batch_size", lambda _: 3)
    swept = assert_points_equal_single_fits(method, grid, **fixed)
    assert len(np.unique(swept.labels.reshape(-1, 60), axis=0)) > 1


@pytest.mark.parametrize(
    "damage", [lambda b: b[:200], lambda b: b"", lambda b: b.replace(b"\x01\x02", b"\x02\x01", 9)]
)
def test_a_damaged_checkpoint_is_computed_again(damage, tmp_path):
    expected = pda_jax.sweep(XS, YS, XT, grid={"ridge": [0.1, 1]}, checkpoint=tmp_path).labels
    for path in tmp_path.glob("*/*.npz"):
        path.write_bytes(damage(path.read_bytes()))
    assert (
        pda_jax.sweep(XS, YS, XT, grid={"ridge": [0.1, 1]}, checkpoint=tmp_path).labels == expected
    ).all()


def test_a_checkpoint_is_not_trusted_once_the_library_is_edited(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_PACKAGE", tmp_path)
    for text in "first", "first", "second":
        (tmp_path / "method.py").write_text(text)
        pda_jax.sweep(XS, YS, XT, grid={"ridge": [1]}, checkpoint=tmp_path / "checkpoint")
    assert len([*(tmp_path / "checkpoint").iterdir()]) == 2


def test_the_best_point_has_the_largest_criterion():
    swept = pda_jax.sweep(XS, YS, XT, grid=GRID)
    table = swept.table(accuracy=swept.accuracy(YT))
    [chosen] = [row for row in table if row["chosen"]]
    assert swept.best.items() <= chosen.items()
    assert chosen["criterion"] == max(row["criterion"] for row in table)

    labels, x = swept.labels[swept.best_index], plain.standardize(XT)
    together = np.mean(labels[np.argsort(-x @ x.T)[:, 1:11]] == labels[:, None])
    chance = np.mean(labels == labels[:, None])
    expected = pda_jax.adapt(XS, YS, XT).scores[np.arange(60), labels].mean()
    assert chosen["criterion"] == pytest.approx(
        expected + selection.MODULARITY * (together - chance), abs=1e-5
    )
    assert chosen["accuracy"] == pytest.approx(np.mean(labels == YT), abs=1e-6)


def test_an_interrupted_sweep_resumes_without_redoing_work(tmp_path, monkeypatch):
    unbroken, add, entered = pda_jax.sweep(XS, YS, XT, grid=GRID), checkpoints.Ledger.add, []

    def counting(ledger, index, **rows):
        add(ledger, index, **rows)
        entered.append(set(index.tolist()))
        if len(entered) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints.Ledger, "add", counting)
    with pytest.raises(KeyboardInterrupt):
        pda_jax.sweep(XS, YS, XT, grid=GRID, checkpoint=tmp_path)
    resumed = pda_jax.sweep(XS, YS, XT, grid=GRID, checkpoint=tmp_path)
    assert sum(map(len, entered)) == 75
    assert (resumed.labels == unbroken.labels).all()
    assert resumed.table() == unbroken.table()

    other = pda_jax.sweep(XS, YS, XT[::-1], grid=GRID, checkpoint=tmp_path)
    assert np.mean(other.labels[..., ::-1] == unbroken.labels) > 0.99
    monkeypatch.setattr(plans, "_evaluate", None)
    assert pda_jax.sweep(XS, YS, XT, grid=GRID, checkpoint=tmp_path).best == unbroken.best


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {}}, "grid is empty"),
        ({"grid": {"ridge": 0.1}}, "list of one or more"),
        ({"grid": {"ridge": [1, -1]}}, "ridge must be"),
        ({"grid": {"rigde": [1]}}, "Did you mean 'ridge'"),
        ({"grid": {"ridge": [1]}, "ridge": 2}, "both in the grid and fixed"),
    ],
)
def test_bad_grids_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pda_jax.sweep(XS, YS, XT, **arguments)


WORKER = """
import sys, jax, numpy as np
out, devices, host, port = sys.argv[1], *map(int, sys.argv[2:])
jax.config.update("jax_num_cpu_devices", devices)
if port:
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, 2, host, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
import pda_jax, problems, test_sweeps as t
from pda_jax.ops import search
swept = pda_jax.sweep(t.XS, t.YS, t.XT, grid=t.GRID, checkpoint=out + "-checkpoint")
found = {"labels": swept.labels, "best": swept.best_index}
if not port:
    search.EXACT_PAIRS = 0
    for method in ("idsp", "dcdf", "auto"):
        inputs = problems.blobs(n=701, m=603, noise=1.5)[:3]
        small = {} if method == "auto" else {"landmarks": 128}
        found[method] = pda_jax.adapt(*inputs, method, path="large", **small).labels
    mesh = jax.make_mesh((devices,), ("rows",))
    arrays = inputs[0], problems.onehot(inputs[1]), inputs[2]
    for method in ("idsp", "dcdf"):
        fit = pda_jax.methods.METHODS[method](*arrays, landmarks=128, mesh=mesh)
        found[f"{method} on a mesh"] = np.argmax(np.asarray(fit.scores), axis=1)
np.savez(out, **found)
"""


def test_results_are_equal_on_one_device_four_devices_and_two_hosts(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    root = pathlib.Path(__file__).parents[1]
    paths = os.pathsep.join(str(root / folder) for folder in ("", "tests", "benchmarks"))
    environment = os.environ | {"PYTHONPATH": paths, "JAX_PLATFORMS": "cpu"}
    runs = {"one": (1, 0, 0), "four": (4, 0, 0), "first": (1, 0, port), "second": (1, 1, port)}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, tmp_path / name, *map(str, run)], env=environment
        )
        for name, run in runs.items()
    ]
    try:
        assert [worker.wait(300) for worker in workers] == [0] * 4
    finally:
        for worker in workers:
            worker.kill()
    expected = np.load(tmp_path / "one.npz")
    for name in runs:
        for key, value in np.load(tmp_path / f"{name}.npz").items():
            np.testing.assert_array_equal(value, expected[key], err_msg=f"{name}: {key}")


def test_the_corners_of_the_papers_grid_match_single_fits(shared):
    inputs = benchmark_task(shared, "dslr", "amazon")[:3]
    paper = config.load("idsp_sweep").grid
    grid = {"ridge": paper.ridge, "smoothness": paper.smoothness, "neighbors": (1, 10)}
    labels = pda_jax.sweep(*inputs, grid=grid).labels
    for index in [*itertools.product((0, -1), repeat=3), (3, 8, 1), (5, 2, 0)]:
        point = {name: grid[name][i] for name, i in zip(grid, index, strict=True)}
        assert np.mean(labels[index] == pda_jax.adapt(*inputs, "idsp", **point).labels) >= 0.99
