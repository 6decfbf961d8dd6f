"""Pretrained networks that turn images and sentences into features. Only this imports torch."""

import contextlib
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from pda_jax.data.domain import Options
from pda_jax.host.files import DAMAGED, cache_folder, replacing

_BATCH = 16


class Backbone(NamedTuple):
    """A network and the way that images reach it. All of it is part of the cache's key."""

    model: str
    interpolation: str
    resize: int = 256
    crop: int = 224


BACKBONES = {
    "dinov2": Backbone("vit_small_patch14_dinov2.lvd142m", "bicubic"),
    "resnet50": Backbone("resnet50.tv_in1k", "bilinear"),
}


def cached(
    key: Any, digests: list[str], compute: Callable[[list[int]], np.ndarray], options: Options
) -> np.ndarray:
    """Returns a row for each digest. `compute` gets the positions of those not kept under `key`."""
    path = cache_folder() / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.npz"
    known = {}
    with contextlib.suppress(*DAMAGED), np.load(path) as file:
        known = dict(zip(file["digests"].tolist(), file["features"], strict=True))
    known = known if options.cache else {}
    if new := {digest: i for i, digest in enumerate(digests) if digest not in known}:
        known |= zip(new, compute([*new.values()]), strict=True)
    features = np.stack([known[digest] for digest in digests])
    if new and options.cache:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path, "wb") as file:
                np.savez(file, digests=digests, features=features)
        except OSError as error:
            logging.getLogger("pda_jax").warning("The features were not cached: %s", error)
    return features


@contextlib.contextmanager
def _loading(name: str, extra: str, model: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ValueError(
            f"{name} needs the {extra} extra ({error}): run pip install '.[{extra}]' in the"
            " pda_jax checkout."
        ) from error
    except Exception as error:  # The hub's client has many kinds of error for "offline".
        raise ValueError(
            f"{name}: the weights of {model} could not be loaded from huggingface.co or its local"
            f" cache: {type(error).__name__}."
        ) from error


def embed_texts(texts: list[str], name: str, options: Options) -> np.ndarray:
    """Returns a row of features for each sentence, with a progress bar."""

    def compute(rows: list[int]) -> np.ndarray:
        with _loading(name, "text", f"{options.text_encoder} (data.text_encoder)"):
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(options.text_encoder)
        return np.asarray(model.encode([texts[i] for i in rows], show_progress_bar=True))

    digests = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
    return cached((name, options.text_encoder), digests, compute, options)


def embed_images(
    items: Sequence, open_image: Callable[[Any], Any], backbone: Backbone, name: str
) -> np.ndarray:
    """Returns a row of pooled features for each image, with a progress bar."""
    from tqdm.auto import tqdm

    with _loading(name, "images", f"timm/{backbone.model} (data.backbone)"):
        import timm
        import torch
        from torchvision import transforms

        model = timm.create_model(backbone.model, pretrained=True, num_classes=0)
    if hasattr(model, "pos_embed"):
        # DINOv2 resamples its positions without the antialiasing that timm would apply.
        positions = model.pos_embed
        model.set_input_size(img_size=(backbone.crop, backbone.crop))
        model.pos_embed.data = timm.layers.resample_abs_pos_embed(
            positions.data, model.patch_embed.grid_size, antialias=False
        )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = model.eval().to(device)
    prepare = transforms.Compose(
        [
            open_image,
            transforms.Resize(
                backbone.resize, transforms.InterpolationMode(backbone.interpolation)
            ),
            transforms.CenterCrop(backbone.crop),
            transforms.ToTensor(),
            transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]),
        ]
    )
    features = []
    progress = tqdm(total=len(items), desc=name, unit="image")
    with progress, ThreadPoolExecutor() as pool, torch.inference_mode():
        for start in range(0, len(items), _BATCH):
            batch = torch.stack(list(pool.map(prepare, items[start : start + _BATCH])))
            features.append(model(batch.to(device)).cpu().numpy().copy())
            progress.update(len(batch))
    return np.concatenate(features)
