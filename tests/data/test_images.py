import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from pda_jax.data import Options, encoders, read_domains
from pda_jax.data.images import find_ranges, open_image

Image = pytest.importorskip("PIL.Image")


def paint(path, colour, mode="RGB"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (8, 6), colour).save(path)


@pytest.fixture(autouse=True)
def folders(here, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    for red, path in enumerate(["s/cat/1.png", "s/cat/more/2.PNG", "s/dog/1.bmp", "t/a.png"]):
        paint(path, (red, 0, 0))
    for stray in ("s/.DS_Store", "s/cat/._1.png", "s/dog/Thumbs.db", "t/notes.txt"):
        Path(stray).write_text("stray")
    paint("s/.ipynb_checkpoints/1.png", "red")


@pytest.fixture
def embedded(monkeypatch):
    """Replaces the network by an image's first pixel, and lists the images that it saw."""
    seen = []

    def embed(items, open_image, backbone, name):
        seen.extend(path.as_posix() for path, _ in items)
        return np.array([open_image(item).getpixel((0, 0)) for item in items], np.float32)

    monkeypatch.setattr(encoders, "embed_images", embed)
    return seen


def test_folders_by_class_and_flat(embedded, read):
    source, target = read("s", "t")
    assert source.labels.tolist() == ["cat", "cat", "dog"]
    assert source.features[:, 0].tolist() == [0, 1, 2]
    assert target.labels is None and target.ids.tolist() == [str(Path("t/a.png"))]
    shutil.copytree("s", "amazon/images")
    paint("t/dog/b.png", "blue")
    source, target = read("amazon", "t")
    assert source.labels.tolist() == ["cat", "cat", "dog"]
    assert target.labelled.tolist() == [False, True] and target.labels[1] == "dog"


def test_a_flat_source_needs_labels(embedded, read, refused):
    refused("t", "s", "a.png", "data.source_labels")
    Path("y.csv").write_text("file,label\nb.png,dog\na.png,cat\n")
    assert read("t", "s", source_labels="y.csv")[0].labels.tolist() == ["cat"]


def test_the_cache_notices_changes(embedded, read):
    read("s", "t")
    embedded.clear()
    assert read("s", "t")[0].features[:, 0].tolist() == [0, 1, 2] and not embedded
    paint("s/dog/1.bmp", (9, 0, 0))
    Path("s/cat/1.png").unlink()
    assert read("s", "t")[0].features[:, 0].tolist() == [1, 9] and embedded == ["s/dog/1.bmp"]
    for path in Path("cache/pda_jax").iterdir():
        path.write_bytes(b"PK\3\4")
    for options in ({}, {"backbone": "resnet50"}, {"cache": False}):
        embedded.clear()
        read("s", "t", **options)
        assert len(embedded) == 3


@pytest.mark.parametrize(
    ("name", "mode", "colour", "expected"),
    [
        ("grey.png", "L", 100, (100, 100, 100)),
        ("clear.png", "RGBA", (0, 0, 0, 0), (255, 255, 255)),
        ("solid.png", "RGBA", (1, 2, 3, 255), (1, 2, 3)),
        ("print.jpg", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
    ],
)
def test_colour_modes(name, mode, colour, expected):
    paint(name, colour, mode)
    assert open_image((Path(name), None)).getpixel((0, 0)) == expected


@pytest.mark.parametrize(("dtype", "top"), [("f4", 1), ("f4", 4095), ("i4", 255), ("u2", 4095)])
def test_deep_images_keep_their_contrast_on_one_scale(dtype, top, embedded, read):
    ramp = np.linspace(0, 1, 48).reshape(6, 8)
    for name, gain in ("t/b.tif", 1), ("t/c.tif", 0.25):
        Image.fromarray((ramp[::-1, ::-1] * top * gain).astype(dtype)).save(name)
    paths = [Path("t/b.tif"), Path("t/c.tif")]
    bright, dim = (
        open_image(item) for item in zip(paths, find_ranges(paths, Options()), strict=True)
    )
    np.testing.assert_allclose(np.asarray(bright)[::-1, ::-1, 0], 255 * ramp, atol=1.5)
    np.testing.assert_allclose(np.asarray(dim), np.asarray(bright) / 4, atol=1.5)
    settled = read("s", "t")[1].settled
    Path("t/b.tif").unlink()
    assert read("s", "t")[1].features[1, 0] == 255  # The cache sees the new scale.
    assert abs(read("s", "t", **settled)[1].features[1, 0] - 64) <= 1


def test_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 6)).save("turned.jpg", exif=exif)
    assert open_image((Path("turned.jpg"), None)).size == (6, 8)


def test_bad_folders(embedded, refused):
    refused("s", "t", "data.backbone", "'dinov2' or 'resnet50'", backbone="vgg")
    Path("empty").mkdir()
    refused("s", "empty", "empty is a folder with no images")
    Path("t/broken.jpg").write_text("no image")
    refused("s", "t", "broken.jpg cannot be read as an image")


def test_the_missing_extra_is_named(monkeypatch, refused):
    monkeypatch.setitem(sys.modules, "timm", None)
    refused("s", "t", "pip install '.[images]'")


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["resnet50", "dinov2"])
def test_features_equal_the_benchmarks(shared, backbone, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")  # The weights lie under it too.
    pytest.importorskip("timm")
    names = "amazon", "webcam"
    folders = (str(shared / "images" / name) for name in names)
    domains = read_domains(*folders, Options(backbone=backbone, cache=False))
    for name, domain in zip(names, domains, strict=True):
        with np.load(shared / f"data/office31_{backbone}/{name}.npz") as file:
            features, labels = file["features"], file["class_names"][file["labels"]]
        classes, counts = np.unique(domain.labels, return_counts=True)
        rows = [features[labels == c][:n] for c, n in zip(classes, counts, strict=True)]
        expected = np.concatenate(rows).astype(np.float32)
        norms = np.linalg.norm(expected, axis=1) * np.linalg.norm(domain.features, axis=1)
        cosines = (expected * domain.features).sum(axis=1) / norms
        print(f"{backbone}, {name}: least cosine {cosines.min():.6f} of {len(cosines)}")
        assert cosines.min() >= 0.999
