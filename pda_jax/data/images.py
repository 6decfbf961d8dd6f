"""Folders of images as domains, with a cache of their features."""

import hashlib
import logging
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pda_jax.data.arrays import as_features, listing
from pda_jax.data.backbones import BACKBONES, Backbone, embed
from pda_jax.data.domain import Domain, Request
from pda_jax.data.labels import spell, with_labels
from pda_jax.host.files import cache_folder, replacing

# HEIC needs a Pillow plug-in. It is listed so that such a photo is named, not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".heic", ".heif"),
)


class Folder(NamedTuple):
    """A folder's images, sorted by class folder and then by name. A loose one has class ""."""

    name: str
    paths: list[Path]
    classes: list[str]


def list_images(path: str) -> Folder:
    """Finds the images in a folder, passing over hidden files and files of other kinds."""
    found = []
    for folder, subfolders, files in os.walk(path, followlinks=True, onerror=_raise):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != "__MACOSX"]
        names = [name for name in files if name[0] != "." and name.lower().endswith(SUFFIXES)]
        found += [Path(folder, name).relative_to(path).parts for name in names]
    if not found:
        raise ValueError(f"{path} is a folder with no images in it.")
    found.sort()
    depth = 0  # Office-31 has one more level: amazon/images/<class>/.
    while all(len(parts) > depth + 2 and parts[depth] == found[0][depth] for parts in found):
        depth += 1
    classes = [parts[depth] if len(parts) > depth + 1 else "" for parts in found]
    return Folder(path, [Path(path, *parts) for parts in found], classes)


def to_domain(folder: Folder, request: Request) -> Domain:
    """Returns a folder's features, with its subfolders as labels and its paths as ids."""
    options = request.options
    if options.backbone not in BACKBONES:
        raise ValueError(
            f"data.backbone must be one of {listing(BACKBONES)}: {options.backbone!r}."
        )
    if request.role == "source" and not request.label_count and "" in folder.classes:
        raise ValueError(
            f"{folder.paths[folder.classes.index('')]} is in no class's folder; a source needs a"
            " folder per class, or data.source_labels."
        )
    extract = _cached if options.cache else lambda f, backbone: embed(f.paths, backbone, f.name)
    features = as_features(extract(folder, BACKBONES[options.backbone]), folder.name)
    ids = np.array([str(path) for path in folder.paths])
    return with_labels(Domain(features, None, ids, None, folder.name), spell(folder.classes))


def _cached(folder: Folder, backbone: Backbone) -> np.ndarray:
    """Returns the features, computing only those of new and changed files."""
    key = ascii((os.path.realpath(folder.name), tuple(backbone)))
    home = cache_folder()
    cache = home / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    try:
        with np.load(cache) as file:
            known = dict(zip(file["digests"].tolist(), file["features"], strict=True))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        known = {}

    digests = [_digest(path) for path in folder.paths]
    new = {d: path for d, path in zip(digests, folder.paths, strict=True) if d not in known}
    if new:
        known |= zip(new, embed(list(new.values()), backbone, folder.name), strict=True)
    features = np.stack([known[digest] for digest in digests])
    if new:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(cache, "wb") as file:
                np.savez(file, digests=digests, features=features)
        except OSError as error:
            logging.getLogger(__name__).warning("Image features were not cached: %s", error)
    return features


def _digest(path: Path) -> str:
    # By content, since copying and unpacking can keep a changed file's size and date.
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}.") from error


def _raise(error: OSError) -> None:
    raise error
