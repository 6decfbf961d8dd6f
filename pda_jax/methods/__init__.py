"""The methods. Each is a module here with a pure `fit`, from raw arrays to a `Fit`."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from pda_jax.methods.definition import Fit, Method, finish, method
from pda_jax.methods.own import OwnMethod
from pda_jax.ops.choices import require_known

__all__ = ["METHODS", "Fit", "Method", "defaults", "find", "finish", "method"]

METHODS: dict[str, Method] = {}
for _module in pkgutil.iter_modules(__path__):
    _fit = getattr(importlib.import_module(f"{__name__}.{_module.name}"), "fit", None)
    if isinstance(_fit, Method) and "onehot" in _fit.function.__annotations__:
        METHODS[_module.name] = _fit


def find(method: str | Callable[..., Any]) -> Method:
    """Returns the method of this name, or the method that a function is."""
    if not callable(method):
        require_known(method, METHODS, "method")
        return METHODS[method]
    return method if method in METHODS.values() else OwnMethod(method)  # type: ignore[return-value]


def defaults(method: str | Callable[..., Any]) -> dict[str, Any]:
    """Returns a method's hyperparameters and their defaults."""
    return find(method).defaults
