"""A user's Python files: configs, and functions that a config names as `file.py:function`."""

import inspect
import pathlib
import runpy
import sys
from typing import Any

import numpy as np

from pda_jax.methods.own import own_code
from pda_jax.ops.choices import require_known


def split(reference: str) -> tuple[str, str]:
    """Cuts `file.py:rest` in two. The colon of a drive letter stays in the path."""
    file, mark, rest = reference.partition(".py:")
    return file + mark[:-1], rest


def run(path: pathlib.Path) -> dict[str, Any]:
    """Returns what a file defines. Like any script, it can import the files beside it."""
    path = path.resolve(strict=True)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with own_code():
        return runpy.run_path(str(path), run_name=path.stem)


def _function(path: pathlib.Path, name: str) -> Any:
    if "<" in name:
        raise ValueError(f"{name} was not a top-level function of a file: run its .py config.")
    functions = {k: v for k, v in run(path).items() if callable(v)}
    require_known(name, functions, f"function of {path}:")
    return functions[name]


def call(path: pathlib.Path, name: str, *arguments: Any) -> Any:
    function = _function(path, name)
    with own_code():
        return function(*arguments)


def resolve(value: Any) -> Any:
    """Returns a config's values, with each `file.py:function` made that function."""
    if isinstance(value, dict):
        return {name: resolve(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return tuple(map(resolve, value))
    file, name = split(value) if isinstance(value, str) else ("", "")
    return _function(pathlib.Path(file).expanduser(), name) if name else value


def named(value: Any) -> Any:
    """Undoes `resolve`, so that the values can be written as JSON or in a table."""
    if isinstance(value, dict):
        return {name: named(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [*map(named, value)]
    if not callable(value):
        return np.asarray(value).tolist() if hasattr(value, "dtype") else value
    function = inspect.unwrap(value)
    if not inspect.isfunction(function):
        return f"config.py:<{type(function).__name__}>"
    return f"{function.__code__.co_filename}:{function.__qualname__}"
