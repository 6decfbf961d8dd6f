"""Nested arrays and models in one `.npz`, described by a JSON header. Nothing is pickled."""

import dataclasses
import json
import zipfile
from typing import Any

import jax
import numpy as np

from pda_jax.host import files
from pda_jax.methods.models import PARTS
from pda_jax.ops.kernels import KERNELS

FORMAT_VERSION = 2  # Version 1 lacks only some parts, and fields that have defaults.
_KERNELS = {"none": None} | KERNELS  # A model holds the function, and a file its name.


def write(path: files.Path, content: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def describe(value: Any, name: str) -> dict[str, Any]:
        if isinstance(value, np.ndarray) and value.dtype == object:  # Numbers beside strings.
            return {"objects": value.tolist()}
        if isinstance(value, np.ndarray | jax.Array):
            arrays[name] = np.asarray(value)
            return {"array": name}
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            if "kernel" in fields:
                fields["kernel"] = next(k for k, v in _KERNELS.items() if v is fields["kernel"])
            return {"part": type(value).__name__, **describe(fields, name)}
        if isinstance(value, dict):
            return {"fields": {k: describe(v, f"{name}.{k}".lstrip(".")) for k, v in value.items()}}
        return {"value": value}

    header = json.dumps(describe(content, ""), default=str)
    with files.replacing(path, "wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, header=header, **arrays)


def read(path: files.Path) -> dict[str, Any]:
    def build(node: dict[str, Any]) -> Any:
        if "objects" in node:
            return np.array(node["objects"], object)
        if "fields" not in node:
            return archive[node["array"]] if "array" in node else node["value"]
        fields = {name: build(child) for name, child in node["fields"].items()}
        if "part" not in node:
            return fields
        if "kernel" in fields:
            fields["kernel"] = _KERNELS[fields["kernel"]]
        return PARTS[node["part"]](**fields)

    try:
        with np.load(path, allow_pickle=False) as archive:
            if (version := int(archive["format_version"])) <= FORMAT_VERSION:
                return build(json.loads(archive["header"].item()))
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a model saved by pda_jax, or it is damaged.") from error
    raise ValueError(
        f"{path} has format version {version}, and this pda_jax reads up to {FORMAT_VERSION}:"
        " upgrade it."
    )
