import csv
import json
import pathlib
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
from problems import blobs

import pda_jax
from pda_jax.experiments import cli
from pda_jax.experiments import config as configs
from pda_jax.host import files

XS, YS, XT, YT = blobs()
NAMES = np.array(["=1+1", "<script>", "$\\bad{$", "007", "猫", "plain"])
ROOT = pathlib.Path(__file__).parents[2]


def launch(config, workdir, *flags):
    return cli.main(["launch.py", f"--config={config}", f"--workdir={workdir}", *flags])


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def own(tmp_path):
    """Flags for a labelled CSV and an unlabelled one with ids."""
    columns = [f"f{i}" for i in range(24)]
    pd.DataFrame(XS, columns=columns).assign(label=NAMES[YS]).to_csv(
        tmp_path / "s.csv", index=False
    )
    ids = [f"row{i}" for i in range(60)]
    pd.DataFrame(XT, columns=columns).assign(id=ids).to_csv(tmp_path / "t.csv", index=False)
    return [
        f"--config.data.source={tmp_path / 's.csv'}",
        f"--config.data.target={tmp_path / 't.csv'}",
    ]


def test_the_embedded_run_from_a_shell(tmp_path):
    command = [sys.executable, ROOT / "launch.py", f"--config={ROOT}/configs/idsp.py"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    folder = tmp_path / re.search(r"Output +(.*)", shown)[1]
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["accuracy"] >= 0.88 > metrics["accuracy_no_adaptation"]
    assert f"{metrics['accuracy']:.1%}" in shown
    assert [
        row["class"] for row in rows(folder / "classes.csv") if row["present"] == "True"
    ] == list("01234")
    assert (folder / "report.html").read_text("utf-8").count("<img") == 5


def test_users_text_stays_text(own, tmp_path):
    assert launch("dcdf", tmp_path / "out", *own, "--config.smoothness_radius=0.1") == 0
    predictions = rows(tmp_path / "out/predictions.csv")
    assert list(predictions[0]) == ["id", "label", "confidence", "novelty"]
    assert [row["id"] for row in predictions] == [f"row{i}" for i in range(60)]
    assert [row["label"] for row in predictions] == ["'=1+1", "<script>", "$\\bad{$"] * 20
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in report
    assert "<script" not in report
    assert report.index("expected to be right") < report.index("<table")
    assert not re.search(r'(src|href)="(?!data:)', report)


def test_a_run_repeats_from_its_config_and_keeps_the_earlier_files(own, tmp_path):
    out = tmp_path / "out"
    assert launch("idsp", out, *own, "--config.method.smoothness=1", "--noconfig.report") == 0
    first = (out / "predictions.csv").read_bytes()
    assert launch(out / "config.json", out) == 0
    assert pda_jax.load(out / "model.npz").settings["smoothness"] == 1
    [earlier] = out.glob("earlier/*/predictions.csv")
    assert earlier.read_bytes() == first == (out / "predictions.csv").read_bytes()


def test_a_saved_model_labels_new_rows(own, tmp_path):
    out = tmp_path / "out"
    launch("auto", out, *own, "--noconfig.report")
    fitted = rows(out / "predictions.csv")
    shuffled = pd.read_csv(tmp_path / "t.csv").iloc[:3, ::-1]
    shuffled.to_csv(tmp_path / "new.csv", index=False)
    flags = f"--config.model={out / 'model.npz'}", f"--config.data.target={tmp_path / 'new.csv'}"
    assert launch("predict", out, *flags) == 0
    assert [(r["id"], r["label"]) for r in rows(out / "predictions.csv")] == [
        (r["id"], r["label"]) for r in fitted[:3]
    ]
    assert (out / "model.npz").exists()


def test_target_labels_reach_only_the_metrics(tmp_path):
    xs, ys, xt, yt = blobs(noise=2.0)
    np.savez(tmp_path / "s.npz", features=xs, labels=ys)
    outcomes = []
    for name, labels in [("true", yt), ("permuted", np.roll(yt, 1))]:
        np.savez(tmp_path / "t.npz", features=xt, labels=labels)
        flags = [f"--config.data.{role}={tmp_path / role[0]}.npz" for role in ("source", "target")]
        flags += ["--config.grid.ridge=(0.1, 1)", f"--config.report={name == 'true'}"]
        assert launch("idsp_sweep", tmp_path / name, *flags) == 0
        metrics = json.loads((tmp_path / name / "metrics.json").read_text())
        outcomes.append(
            (metrics["chosen"], rows(tmp_path / name / "predictions.csv"), metrics["accuracy"])
        )
        assert len(rows(tmp_path / name / "sweep.csv")) == 200
    assert outcomes[0][:2] == outcomes[1][:2]
    assert outcomes[0][2] > outcomes[1][2]
    assert "Sensitivity" in (tmp_path / "true/report.html").read_text("utf-8")


def test_a_sweep_chooses_among_the_possible_classes(tmp_path):
    kept = YS < 4
    np.savez(tmp_path / "s.npz", features=XS, labels=YS)
    np.savez(tmp_path / "t.npz", features=XT)
    flags = [f"--config.data.{role}={tmp_path / role[0]}.npz" for role in ("source", "target")]
    flags += ["--config.grid.neighbors=(5,)", "--config.grid.smoothness=()", "--noconfig.report"]
    assert launch("idsp_sweep", tmp_path, *flags, "--config.data.possible_classes=0,1,2,3") == 0
    found = pd.read_csv(tmp_path / "sweep.csv")
    expected = pda_jax.sweep(XS[kept], YS[kept], XT, grid={"ridge": [*found.ridge]}, neighbors=5)
    np.testing.assert_allclose(found.criterion, expected.criterion, atol=1e-5)


def test_a_labelled_target_is_cut_to_given_classes(tmp_path):
    np.savez(tmp_path / "s.npz", features=XS, labels=YS)
    flags = [f"--config.data.{role}={tmp_path / 's.npz'}" for role in ("source", "target")]
    assert (
        launch("idsp", tmp_path, *flags, "--config.data.target_classes=0,1,2", "--noconfig.report")
        == 0
    )
    assert [int(row["id"]) for row in rows(tmp_path / "predictions.csv")] == np.flatnonzero(
        YS < 3
    ).tolist()


@pytest.mark.parametrize(
    ("config", "flag", "message"),
    [
        ("idsp", "--config.method.ridge=-1", "ridge must be"),
        ("idsp", "--config.method.smoothnes=1", "smoothness"),
        ("idsp", "--config.method.neighbors=many", "neighbors"),
        ("idsp", "--config.data.source=missing.csv", "missing.csv"),
        ("idsp", "--config.data.target_classes=9", "target_classes"),
        ("idsp", "--sorce=x", "sorce"),
        ("idsp_sweep", "--config.method.ridge=3", "both in the grid and fixed"),
        ("isdp", "--noconfig.report", "Did you mean 'idsp'"),
        ("predict", "--config.model=", "--config.model"),
        (
            "office_home",
            "--config.benchmark.folder=.",
            "OfficeHome-Art-resnet50-noft.mat.*github.com",
        ),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(config, flag, message, tmp_path, capsys):
    (tmp_path / "predictions.csv").write_text("earlier")
    assert launch(config, tmp_path, flag) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert re.search(message, line)
    assert (tmp_path / "predictions.csv").read_text() == "earlier"


@pytest.mark.parametrize("config", configs.stock())
def test_each_stock_config_loads(config, tmp_path, capsys):
    assert launch(config, tmp_path, "--help") == 0
    assert re.search("data:|benchmark:", capsys.readouterr().out)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "a") as file:
        file.write("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize(
    ("config", "name", "domains", "classes", "tasks", "published"),
    [
        (
            "office_home",
            "OfficeHome-{}-resnet50-noft.mat",
            ["Art", "Clipart", "Product", "RealWorld"],
            65,
            12,
            "74.90",
        ),
        ("office31", "office-{}-resnet50-noft.mat", ["A", "D", "W"], 31, 6, "98.30"),
        ("imageclef", "{}.csv", [f"{a}_{b}" for a in "cip" for b in "cip"], 12, 6, "87.90"),
    ],
)
def test_benchmarks_run_on_published_layouts(
    config, name, domains, classes, tasks, published, tmp_path
):
    x, y, *_ = blobs(n=4 * classes, classes=classes, noise=0.05)
    for domain in domains:
        if name.endswith(".csv"):
            np.savetxt(tmp_path / name.format(domain), np.column_stack([x, y]), delimiter=",")
        else:
            content = {"resnet50_features": x[:, :, None, None], "labels": y[None]}
            scipy.io.savemat(tmp_path / name.format(domain), content)
    flags = f"--config.benchmark.folder={tmp_path}", "--config.benchmark.methods=no_adaptation,idsp"
    assert launch(config, tmp_path / "out", *flags) == 0
    table = rows(tmp_path / "out/table.csv")
    assert len(table) == tasks + 1
    assert table[-1]["no_adaptation"] == "100.00"
    assert table[-1]["idsp (published)"] == published
    assert all(row["idsp (published)"] for row in table)


def test_the_baseline_of_a_large_run_takes_the_large_path(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("pda_jax.api.task.EXACT_ROWS", 100)
    assert launch("network", tmp_path, "--noconfig.report") == 0
    assert "large-scale path" in caplog.text
