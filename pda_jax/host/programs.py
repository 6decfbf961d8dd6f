"""Compiling `pure` functions quickly, and keeping a bounded number of the programs."""

import collections
import contextlib
import hashlib
import os
import pathlib
import threading
import uuid
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

from pda_jax.host import files, machine, memory
from pda_jax.ops.pure import Runner, Stage, using

MOST_PROGRAMS = 600  # Each holds ten or more memory maps, and Linux allows a process 65,530.
MOST_STORED = 2**25  # Bytes: about 1,500 programs. JAX reads the whole folder to add one.
_THRESHOLD = "jax_persistent_cache_min_compile_time_secs"


class Program(NamedTuple):
    call: Callable[..., Any]
    needs: int  # Bytes, beside its arguments.
    weight: int  # How many small programs' memory maps it holds.


class _Inline(Runner):
    """Within a program, a nested jit would only slow tracing down."""

    def run(self, stage: Stage, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = jax.tree.map(_as_jax, (args, kwargs))
        return stage.function(*args, **kwargs)


def _as_jax(leaf: Any) -> Any:
    return jax.numpy.asarray(leaf) if isinstance(leaf, np.ndarray) else leaf


_kept: collections.OrderedDict[Hashable, Program] = collections.OrderedDict()
_keeping, _compiling = threading.Lock(), threading.Lock()
_unknown_options: set[str] = set()


def _remember(key: Hashable, make: Callable[[], Program]) -> Program:
    found = _kept.get(key)
    program = found or make()
    with _keeping:
        _kept[key] = program
        _kept.move_to_end(key)
        while not found and sum(kept.weight for kept in _kept.values()) > MOST_PROGRAMS:
            _kept.popitem(last=False)
    return program


def lower(function: Callable[..., Any], *args: Any) -> jax.stages.Lowered:
    with using(_Inline()), jax.default_matmul_precision("highest"):
        return jax.jit(function).lower(*args)


def digest(lowered: jax.stages.Lowered) -> str:
    """Names a program by what it computes. One that calls back into Python is like no other."""
    text = lowered.as_text()
    return uuid.uuid4().hex if "callback" in text else hashlib.sha256(text.encode()).hexdigest()


def _options(effort: int) -> dict[str, Any]:
    if not machine.on_cpu():
        # Most of a GPU's compile time goes to Triton matmuls, which are no use in float32.
        return {"xla_gpu_enable_triton_gemm": False} if jax.default_backend() == "gpu" else {}
    if effort > 1:
        return {}
    return {
        "xla_cpu_use_fusion_emitters": False,
        "xla_backend_optimization_level": effort,
        "xla_cpu_parallel_codegen_split_count": 2,
        "xla_llvm_disable_expensive_passes": True,
    }


@contextlib.contextmanager
def _storing_small_programs() -> Iterator[None]:
    """A persistent cache, if the caller keeps one, would pass over ours as too quick to compile."""
    with _compiling:
        usual = getattr(jax.config, _THRESHOLD)
        jax.config.update(_THRESHOLD, 0.0)
        try:
            yield
        finally:
            jax.config.update(_THRESHOLD, usual)


def build(lowered: jax.stages.Lowered, effort: int = 0) -> Program:
    """Compiles with no optimisation, with a little or, at an `effort` of 2, as XLA usually does."""
    options = {k: v for k, v in _options(effort).items() if k not in _unknown_options}
    try:
        with _storing_small_programs():
            compiled = lowered.compile(options)
    except jax.errors.JaxRuntimeError as error:  # Options come and go with JAX's versions.
        if not (unknown := {name for name in options if name in str(error)}):
            raise
        _unknown_options.update(unknown)
        return build(lowered, effort)
    plan: Any = compiled.memory_analysis()
    copies = jax.local_device_count() if machine.on_cpu() else 1
    needs = copies * (plan.temp_size_in_bytes + plan.output_size_in_bytes)
    return Program(compiled, needs, 30 if effort > 1 else 1)


def _form(leaf: Any) -> Any:
    return (leaf.shape, leaf.dtype) if hasattr(leaf, "dtype") else type(leaf)


def run(stage: Stage, *args: Any, **kwargs: Any) -> Any:
    """Calls a function's program for these shapes, and compiles it if none is kept."""
    traced = dict(zip(stage.names, args, strict=False)) | kwargs
    static = {name: traced.pop(name) for name in stage.static if name in traced}
    leaves, tree = jax.tree.flatten(traced)
    context = tuple(getattr(jax.config, name) for name in ("jax_enable_x64", "jax_default_device"))

    def function(*leaves: Any) -> Any:
        return stage.function(**jax.tree.unflatten(tree, leaves), **static)

    def make() -> Program:
        function.__name__ = stage.function.__name__
        lowered = lower(function, *leaves)
        size = sum(map(np.size, leaves))
        effort = 0 if stage.light else (size >= 2**15) + (size >= 2**25)
        # A user's function is traced afresh at each call, and seldom has changed.
        if any(hasattr(value, "own") for value in static.values()):
            return _remember(
                (digest(lowered), lowered.out_tree, lowered.in_tree, context),
                lambda: build(lowered, effort),
            )
        return build(lowered, effort)

    program = _remember((stage, *static.items(), tree, *map(_form, leaves), context), make)
    if program.needs < memory.SLIGHT:
        return program.call(*leaves)
    memory.require(program.needs)
    # NumPy would wait for ever on an array that could not be allocated.
    return jax.block_until_ready(program.call(*leaves))


def keep_compiled(folder: files.Path | None = None) -> None:
    """Turns on JAX's persistent cache, so that later processes need not compile.

    The default folder is `pda_jax/programs` in the user's cache. Whoever can write to it can run
    code as you, so one that others can write to is refused.
    """
    path = pathlib.Path(folder or files.cache_folder() / "programs").expanduser()
    for level in (path,) if folder else (path.parent, path):
        level.mkdir(0o700, parents=True, exist_ok=True)
    if os.name == "posix" and (path.stat().st_uid != os.getuid() or path.stat().st_mode & 0o022):
        raise PermissionError(f"Others can write to {path}, so it is no place for compiled code.")
    jax.config.update("jax_compilation_cache_dir", str(path))
    jax.config.update("jax_compilation_cache_max_size", MOST_STORED)
    compilation_cache.reset_cache()  # JAX may already have looked for one.
