"""Padding, the programs that are kept, prepared sources, memory and threads."""

import os
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest
import threadpoolctl
from problems import blobs, onehot

import pda_jax
from pda_jax.host import machine, memory, programs
from pda_jax.methods import METHODS, source_free

XS, YS, XT, YT = blobs(noise=1.5)
every_method = pytest.mark.parametrize("name", METHODS)


@every_method
@pytest.mark.parametrize("sizes", [(50, 13, 24), (530, 140, 24), (40, 25, 65)], ids=str)
def test_padding_changes_no_result(name, sizes):
    xs, ys, xt, _ = blobs(0, *sizes, noise=1.2)
    result, unpadded = pda_jax.adapt(xs, ys, xt, name), METHODS[name](xs, onehot(ys), xt)
    np.testing.assert_allclose(result.scores, unpadded.scores, atol=5e-3)
    np.testing.assert_allclose(result.predict_scores(xs), unpadded.model(xs), atol=1e-2)


def test_padding_changes_no_refined_score():
    scores = XT[:, :5] - XT[:, :5].mean(axis=1, keepdims=True)
    expected = source_free.fit(scores, XT).scores
    np.testing.assert_allclose(pda_jax.refine(scores, XT).scores, expected, atol=1e-3)


@every_method
def test_nearby_sizes_compile_nothing(name, monkeypatch):
    def use(**sizes):
        xs, ys, xt, _ = blobs(**sizes)
        for axis in {"ridge", "smoothness"} & {*METHODS[name].defaults}:
            pda_jax.sweep(xs, ys, xt, name, grid={axis: [0.1, 0.2]})
        return pda_jax.adapt(xs, ys, xt, name).predict(xt[3:]).shape

    use()
    monkeypatch.setattr("jax._src.compiler.compile_or_get_cached", None)
    assert use(n=115, m=53, classes=9) == (50,)


def test_few_programs_are_kept_and_the_callers_are_left_alone(monkeypatch):
    own = jax.jit(lambda x: x + 1)
    own(1.0)
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 3)
    monkeypatch.setattr(programs, "_kept", type(programs._kept)())
    assert pda_jax.adapt(XS, YS, XT, "no_adaptation").labels[0] == 0
    assert (len(programs._kept), own._cache_size()) == (3, 1)


@every_method
def test_a_prepared_source_gives_what_adapt_does(name):
    x_source = XS.copy()
    source = pda_jax.prepare(x_source, YS, name)
    x_source[:] = 0
    for x_target in XT, XT[:5]:
        result, expected = source.adapt(x_target), pda_jax.adapt(XS, YS, x_target, name)
        np.testing.assert_array_equal(result.scores, expected.scores)
        np.testing.assert_array_equal(result.confidence, expected.confidence)


def test_a_prepared_source_is_not_factorised_again(monkeypatch):
    source, run, called = pda_jax.prepare(XS, YS, "idsp", smoothness=1), programs.run, []

    def recording(stage, *args, **kwargs):
        called.append(stage.function.__name__)
        return run(stage, *args, **kwargs)

    monkeypatch.setattr(programs, "run", recording)
    for _ in range(3):
        source.adapt(XT.copy())
    assert called.count("smooth") == 3
    assert not {"tile", "_root"} & set(called)


def python(script, **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=environment, text=True, timeout=60)


@pytest.mark.parametrize(
    ("listing", "folder", "files"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_is_seen(listing, folder, files, tmp_path, monkeypatch):
    level = tmp_path / "sys/fs/cgroup" / folder
    (level / "step").mkdir(parents=True)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"{listing}\n")
    (level / "step/memory.max").write_text("max\n")
    (level / files[0]).write_text("9000\n")
    (level / files[1]).write_text("5000\n")
    (level / "memory.stat").write_text(f"anon 7\n{files[2]} 300\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert not machine.on_cpu() or memory.free() == 4300


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v")
def test_ulimit_and_xlas_own_error_give_the_same_refusal():
    script = """
import resource, psutil, pda_jax, problems
from pda_jax.host import memory
pda_jax.adapt(*problems.blobs()[:3], "idsp")
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**31,) * 2)
for fits in memory.fits, lambda needed: True:
    memory.fits = fits
    try:
        pda_jax.adapt(*problems.blobs(m=30_000)[:3], "idsp", "exact")
    except MemoryError as error:
        print(error)
"""
    lines = python(script, JAX_PLATFORMS="cpu").splitlines()
    assert len(lines) == 2
    assert all(line.startswith("This needs") and "path='large'" in line for line in lines)


def test_overlapping_calls_leave_blas_as_they_found_it():
    def threads():
        return {
            p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"
        }

    pda_jax.adapt(XS, YS, XT, "idsp")
    with threadpoolctl.threadpool_limits(2, "blas"):
        before, first, second = threads(), machine.quiet_blas(), machine.quiet_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert not machine.on_cpu() or 1 in threads()
        second.__exit__(None, None, None)
        calls = [threading.Thread(target=pda_jax.adapt, args=(XS, YS, XT, "idsp")) for _ in "abcd"]
        [call.start() for call in calls], [call.join() for call in calls]
        assert threads() == before


def test_the_command_line_keeps_compiled_code_in_a_private_folder(tmp_path):
    script = """
from pda_jax.experiments import cli
flags = "--config=idsp", "--noconfig.report", "--workdir={}", "--{}keep_compiled"
assert cli.main(["launch.py", *flags]) == 0
"""
    folder = tmp_path / "pda_jax/programs"
    python(script.format(tmp_path / "out", "no"), XDG_CACHE_HOME=str(tmp_path))
    assert not folder.exists()
    python(script.format(tmp_path / "out", ""), XDG_CACHE_HOME=str(tmp_path))
    assert len([*folder.glob("*-cache")]) > 5
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    with pytest.raises(PermissionError, match="Others can write"):
        pda_jax.keep_compiled(folder)
