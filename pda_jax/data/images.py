"""Folders of images, with their subfolders as labels and their paths as ids."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pda_jax.data import encoders
from pda_jax.data.domain import Options
from pda_jax.data.labels import spell
from pda_jax.data.table import Labels, Table, of_columns
from pda_jax.ops.choices import items

Range = tuple[float, float] | None  # The values shown as black and white, in a deep image.
# HEIC needs a Pillow plug-in. It is listed so that such a photo is named, not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".heic", ".heif"),
)


def read_images(path: str, options: Options, needs_classes: bool) -> Table:
    """Reads a folder's images by class and name, and passes over hidden files and other kinds."""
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
    paths, backbone = [Path(path, *parts) for parts in found], encoders.BACKBONES[options.backbone]
    if needs_classes and "" in classes:
        raise ValueError(
            f"{paths[classes.index('')]} is in no class's folder; a source needs a folder per"
            " class, or data.source_labels."
        )
    images = [*zip(paths, ranges := find_ranges(paths, options), strict=True)]
    # By content, since copying and unpacking can keep a changed file's size and date.
    digests = [f"{hashlib.sha256(p.read_bytes()).hexdigest()}{shown or ''}" for p, shown in images]

    def compute(rows: list[int]) -> np.ndarray:
        return encoders.embed_images([images[i] for i in rows], open_image, backbone, path)

    matrix = encoders.cached((os.path.realpath(path), tuple(backbone)), digests, compute, options)
    settled, used = {"backbone": options.backbone}, {shown for shown in ranges if shown}
    if len(used) == 1:
        settled["image_range"] = ",".join(map(str, used.pop()))
    fields = {
        "matrix": matrix,
        "labels": Labels(path, spell(classes)),
        "facts": {"settled": settled},
    }
    return of_columns(path, [("path", [*map(str, paths)])], ids=0, **fields)


def find_ranges(paths: list[Path], options: Options) -> list[Range]:
    """Gives the images of more than 8 bits one range for each type of pixel."""
    kinds, bounds = {}, {}
    for path in paths:
        with _opened(path) as image:
            if image.mode[0] in "IF":
                x = np.ma.masked_invalid(np.asarray(image))
                kinds[path], bounds[path] = image.mode, (float(x.min()), float(x.max()))
    if options.image_range:
        low, high = map(float, items(options.image_range))
        return [(low, high) if path in kinds else None for path in paths]
    if any(kinds[path] == "F" and high > 255 for path, (_, high) in bounds.items()):
        # Beside raw counts, floats up to one were scaled already.
        kinds |= {p: "scaled" for p in kinds if kinds[p] == "F" and bounds[p][1] <= 1}
    ranges = {}
    for kind in set(kinds.values()):
        ends = [bounds[path] for path in kinds if kinds[path] == kind]
        ranges[kind] = float(np.nanmin(ends)), float(np.nanmax(ends))
    return [ranges.get(kinds.get(path, "")) for path in paths]


def open_image(item: tuple[Path, Range]) -> Any:
    """Returns an image as a viewer shows it: upright, in RGB, on white where transparent."""
    from PIL import Image, ImageOps

    path, shown = item
    with _opened(path) as file:
        image = ImageOps.exif_transpose(file)
        if shown:  # Pillow would clip the values instead of scaling them.
            grey = (np.asarray(image, float) - shown[0]) / (shown[1] - shown[0] or 1)
            image = Image.fromarray(np.uint8(np.round(255 * np.nan_to_num(grey).clip(0, 1))))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from error


def _raise(error: OSError) -> None:
    raise error
