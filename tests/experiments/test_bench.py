"""A researcher's own benchmark: draws, statistics, tables, and going on after an interruption."""

import os
import pathlib
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from problems import blobs
from scipy import stats

from pda_jax.experiments import cli, config
from pda_jax.experiments.bench import protocols, variants
from pda_jax.methods import METHODS

ROOT = pathlib.Path(__file__).parents[2]
NAMES = np.array([f"kind {i}" for i in range(10)])
FLAGS = ["--config=benchmark", "--config.benchmark.folder=domains", "--noconfig.report"]
QUICK = [*FLAGS, "--config.benchmark.methods=no_adaptation,idsp,logistic"]


@pytest.fixture(autouse=True)
def domains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pathlib.Path("domains").mkdir()
    pathlib.Path("domains/README.txt").write_text("Two labs.")
    xs, ys, xt, yt = blobs(n=120, m=120, classes=10, present=10, noise=1.5)
    for name, x, y in ("lab_a", xs, ys), ("R&D", xt, yt):
        pd.DataFrame(x).add_prefix("f").assign(label=NAMES[y]).to_csv(f"domains/{name}.csv")


def launch(*flags, out="out"):
    return cli.main(["launch.py", *flags, f"--workdir={out}"])


def figures(out):
    return pd.read_csv(f"{out}/table.csv").filter(regex="^(?!.*seconds)")


def drawn(**fields):
    (given := config.load("benchmark")).benchmark.update(folder="domains", **fields)
    return [task.load() for task in protocols.tasks(given)]


def test_the_table_has_every_method_with_intervals_tests_and_times():
    assert launch(*FLAGS, "--config.benchmark.draws=3") == 0
    tasks, table = pd.read_csv("out/tasks.csv"), pd.read_csv("out/table.csv", index_col=0)
    assert set(tasks.method) == set(METHODS) and len(tasks) == 2 * 3 * len(METHODS)
    draws = 100 * tasks.pivot_table("accuracy", "draw", "method")
    low, high = stats.t.interval(0.95, 2, draws.idsp.mean(), stats.sem(draws.idsp))
    assert table.loc["mean", "idsp"] == pytest.approx(draws.idsp.mean(), abs=0.006)
    assert table.loc["mean", "idsp interval"] == pytest.approx((high - low) / 2, rel=0.01)
    p = stats.ttest_rel(draws.idsp, draws.no_adaptation).pvalue
    assert table.loc["mean", "idsp p"] == pytest.approx(p, rel=0.01)
    assert table.loc["mean", "idsp seconds"] > 0
    best, latex = f"{draws.mean().max():.2f}", pathlib.Path("out/table.tex").read_text("utf-8")
    assert f"**{best}** ±" in pathlib.Path("out/table.md").read_text("utf-8")
    assert rf"\textbf{{{best}}} $\pm$" in latex and r"R\&D $\to$ lab\_a" in latex


def test_protocols():
    def sizes(domain):
        return sorted(np.unique(domain.labels, return_counts=True)[1].tolist())

    partial = drawn(classes="4", rows_per_class=7)
    assert {tuple(sizes(target)) for _, target in partial} == {(7,) * 4}
    assert len({tuple(np.unique(target.labels)) for _, target in partial}) > 5
    for seed, same in (0, True), (1, False):
        again = drawn(classes="4", rows_per_class=7, seed=seed)
        assert np.array_equal(again[0][1].ids, partial[0][1].ids) == same
    assert sizes(drawn(protocol="closed")[0][1]) == [10] * 10
    assert sizes(drawn(protocol="long_tail", classes="3")[0][1]) == [2, 4, 12]
    source, target = drawn(protocol="open")[0]
    assert len(set(target.labels) - set(source.labels)) == 2 and len(set(target.labels)) == 6
    assert set(drawn(protocol="paper", classes="3")[0][1].labels) == set(NAMES[:3])
    with pytest.raises(ValueError, match="share 10 classes, too few to draw 11"):
        drawn(classes="11")


@pytest.mark.parametrize(
    ("fields", "idle"),
    [
        ({"protocol": "paper", "rows_per_class": 5}, "rows_per_class"),
        ({"protocol": "closed", "classes": "3"}, "classes"),
        ({"name": "wide_suite", "classes": "3"}, "classes"),
    ],
)
def test_a_size_that_would_do_nothing_is_refused(fields, idle):
    with pytest.raises(ValueError, match=f"benchmark.{idle}"):
        drawn(**fields)


def test_open_draws_are_scored_by_rejection():
    flags = "protocol=open", "draws=1", "methods=logistic,harmony,auto"
    assert launch(*FLAGS, *(f"--config.benchmark.{flag}" for flag in flags)) == 0
    mean = figures("out").iloc[-1]
    assert mean["logistic"] == mean["harmony"] == 0 < mean["auto"]
    assert pd.read_csv("out/tasks.csv").accuracy.min() > 0.2


def test_the_curve_and_a_methods_settings():
    flags = "--config.benchmark.classes=2,6", "--config.benchmark.draws=2", "--config.report"
    assert launch(*QUICK, *flags) == 0
    assert "By number of target classes" in pathlib.Path("out/report.html").read_text("utf-8")
    tasks, curve = pd.read_csv("out/tasks.csv"), pd.read_csv("out/curve.csv", index_col="classes")
    draws = 100 * tasks.query("method == 'idsp'").pivot_table("accuracy", "draw", "classes")
    np.testing.assert_allclose(curve.idsp, draws.mean(), atol=0.006)
    np.testing.assert_allclose(curve["idsp interval"], stats.t.ppf(0.975, 1) * draws.sem(), 0.01)
    assert (tasks.target_classes.str.count("kind") == tasks.classes).all()
    first = figures("out")
    assert launch(*QUICK, *flags[:2], "--config.settings.idsp.smoothness=500") == 0
    assert figures("out").logistic.equals(first.logistic)
    assert figures("out").idsp.mean() < first.idsp.mean() - 5


def test_a_refusal_names_its_cell_and_a_warning_is_given_once(capsys, caplog):
    for path in pathlib.Path("domains").glob("*.csv"):
        pd.read_csv(path, index_col=0).assign(remark="ok").to_csv(path)
    assert launch(*QUICK, "--config.benchmark.draws=1") == 0
    assert caplog.text.count("left out 'remark'") == 2
    assert (
        launch(*FLAGS, "--config.benchmark.methods=idsp", "--config.settings.idsp.width=1e-9") == 1
    )
    assert "idsp on R&D → lab_a" in capsys.readouterr().err


def test_a_second_run_in_one_process_sees_an_edited_file():
    before = drawn(protocol="paper")[0][1]
    pd.read_csv(before.name, index_col=0).eval("f0 = f0 + 1").to_csv(before.name)
    after = drawn(protocol="paper")[0][1]
    np.testing.assert_allclose(after.features[:, 0], before.features[:, 0] + 1, atol=1e-5)


def test_each_draw_has_its_own_seed():
    (given := config.load("benchmark")).settings.network.hidden = 8
    (source, target), network = drawn()[0], variants.Variant("network", given)
    found = [network.labels(source, "", target.features, draw, False)[0] for draw in (0, 1, 0)]
    assert (found[0] == found[2]).all() and (found[0] != found[1]).any()


def start(out, *arguments, **environment):
    script = "import sys, jax; from pda_jax.experiments import cli\n"
    script += arguments[0] if arguments else ""
    script += "\nsys.exit(cli.main(sys.argv))"
    environment |= {"PYTHONPATH": str(ROOT), "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", script, *QUICK, f"--workdir={out}"]
    return subprocess.Popen(command, env=os.environ | environment)


def test_a_killed_run_goes_on_and_devices_and_hosts_share_the_tasks():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    join = f"jax.distributed.initialize({address!r}, 2, %d, coordinator_bind_address={address!r},"
    join += " cluster_detection_method='deactivate')"
    killed, deadline = start("out"), time.time() + 200
    while len(saved := [*pathlib.Path("out/checkpoint").glob("*.json")]) < 4:
        assert time.time() < deadline
        time.sleep(0.002)
    killed.send_signal(signal.SIGKILL)
    assert killed.wait() == -signal.SIGKILL and not pathlib.Path("out/table.csv").exists()
    saved[0].write_text("{damaged")
    stamps = [path.stat().st_mtime_ns for path in saved[1:]]
    runs = [start("out"), start("devices", "jax.config.update('jax_num_cpu_devices', 3)")]
    runs += [start("hosts", join % host) for host in (0, 1)]
    try:
        assert [run.wait(300) for run in runs] == [0] * 4
    finally:
        for run in runs:
            run.kill()
    assert [path.stat().st_mtime_ns for path in saved[1:]] == stamps
    assert len([*pathlib.Path("hosts/host1/checkpoint").glob("*.json")]) == 15
    for out in "devices", "hosts", "hosts/host1":
        pd.testing.assert_frame_equal(figures(out), figures("out"))
