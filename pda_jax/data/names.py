"""The short list of names that give a column its role, where options and contents do not."""

import functools
import re

from pda_jax.data.labels import meaning

_KINDS = {
    "label": r"(true_)?labels?",
    "class": r"(true_)?class(_(id|idx|index|name))?|label_(id|idx|index|name)|cell_?type|species"
    r"|ground_truth|gt|gnd|y_true",
    "maybe class": r"\w+_labels?|(category|target)(_(id|idx|index|name))?|targets|diagnosis|y",
    "index": r"|unnamed_0(_\d+)?|index_level_\d+",  # As pandas writes one.
    "id": r"(\w+_)?(ids?|uuid)|id_\w+",
    "maybe id": r"(file_?|image_|img_|sample_|row_?)?(name|path)s?|row|sample|files?|images?|key"
    r"|(row_|sample_)?(index|idx|no|nr|number)|barcode",
    "clock": r"(time_?stamp|date_?time|unix_time)(_\w+)?|date",
    "maybe clock": r"(time|elapsed|t)(_(s|ms|us|ns|sec|seconds|min))?|seconds|frame|epoch",
    "metadata": r"(subject|patient|participant|donor|user|batch|session|trial|run|replicate|plate"
    r"|site|operator|instrument|device|lot|fold|split)(_?(no|nr|num|number))?|\w+_nr"
    r"|(rack|well|tube|vial|lane|serial|order|case|record)_no|notes?|remarks?|comments?",
}
_NAME = re.compile("|".join(f"(?P<k{i}>{pattern})" for i, pattern in enumerate(_KINDS.values())))
_signs = re.compile(r"-$|\+").findall
CLASSES, IDS = ("label", "class", "maybe class"), ("id", "maybe id", "index")


@functools.lru_cache(maxsize=2**16)
def words(name: str) -> str:
    """Spells a name without case or punctuation: "Sample ID" and "sampleId" are "sample_id"."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


@functools.lru_cache(maxsize=2**16)
def kind_of(name: str) -> str:
    """Returns what a column of this name usually holds, or "" for a name that says nothing."""
    found = _NAME.fullmatch(words(name))
    return [*_KINDS][int(str(found.lastgroup)[1:])] if found else ""


def match(wanted: tuple[str, ...], names: tuple[str, ...]) -> list[int | None]:
    """Returns the place of each wanted name, forgiving case and punctuation where that is safe.

    >>> match(("CD4+", "CD4-", "Mean Hz"), ("mean_hz", "CD4-"))
    [None, 1, 0]
    """
    if wanted == names[: len(wanted)] and len(set(names)) == len(names):
        return [*range(len(wanted))]
    found: list[int | None] = [None] * len(wanted)
    for fold in (str, meaning, words):
        ours, theirs = {}, {}  # type: ignore[var-annotated]
        for places, listed in (ours, wanted), (theirs, names):
            for i, name in enumerate(listed):
                places.setdefault(fold(name), []).append(i)
        for key, places in ours.items():
            others = theirs.get(key, [])
            # Names that repeat are taken in order, and only if they repeat alike.
            if len(places) == len(others) and (fold is str or len(places) == 1):
                for i, j in zip(places, others, strict=True):
                    if found[i] is None and (fold is str or _signs(wanted[i]) == _signs(names[j])):
                        found[i] = j
        if None not in found:
            break
    return found
