"""Pretrained networks from Hugging Face, as global descriptors. They need the `deep` extra."""

import threading
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from xxhash import xxh3_128

from retrieval.errors import InputError
from retrieval.norms import unit_rows
from retrieval.registry import BatchDescriptor, register

_MODEL_FILES = ["*config.json", "model*.safetensors", "model.safetensors.index.json"]

# One batch at a time: torch spreads each over the cores itself, and Apple's GPU backend is not thread-safe.
_lock = threading.Lock()


def model_descriptor(name: str, source: str) -> BatchDescriptor:
    """A descriptor for the image model that has this Hugging Face id, or lies in this folder.

    Images are resized and cropped as the model's own preprocessor says. The vector is the model's pooled output, at
    unit length. Nothing is loaded until the first image. Only settings and safetensors weights are read, so no code
    from the model ever runs.
    """
    fingerprint = xxh3_128()
    folder = Path(source).expanduser()
    if folder.is_dir():
        source = str(folder.resolve())
        for path in sorted(path for pattern in _MODEL_FILES for path in folder.glob(pattern)):
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    fingerprint.update(chunk)
    fingerprint.update(source.encode(errors="surrogateescape"))
    version = f"1-{fingerprint.hexdigest()}"
    return BatchDescriptor(
        name=name,
        summary=f"The pooled output of the network {folder.name if folder.is_dir() else source} (needs the deep extra)",
        version=version,
        describe=partial(_describe, source, version),
    )


def _describe(source: str, version: str, images: list[np.ndarray]) -> np.ndarray:
    with _lock:
        return unit_rows(_network(source, version).describe(images))


@lru_cache(maxsize=4)
def _network(source: str, version: str) -> _Network:
    """`version` is here for the cache, so that a folder is read again once its weights change."""
    try:
        import torch  # noqa: F401
        import transformers  # noqa: F401
    except ImportError as error:
        raise InputError(
            f'{source} needs torch and transformers. In a clone of the project, run: pip install ".[deep]"'
        ) from error
    try:
        network = _Network(source)
        network.describe([np.zeros((64, 64, 3), np.uint8)])
    except Exception as error:  # the libraries raise a dozen unrelated types for a missing or unsuitable model
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot load {source!r} as an image model, by Hugging Face id or folder: {cause}") from error
    return network


class _Network:
    def __init__(self, source: str) -> None:
        import torch
        from huggingface_hub import snapshot_download
        from transformers import AutoImageProcessor, AutoModel, logging

        # Given an id, transformers would ask the Hub to convert a model that lacks safetensors weights.
        folder = source if Path(source).is_dir() else snapshot_download(source, allow_patterns=_MODEL_FILES)
        logging.set_verbosity_error()  # it reports every classifier weight that goes unused
        model, report = AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        # Weights that a checkpoint lacks are drawn at random. Classifiers such as ViT leave out only the pooler.
        missing = sorted(report["missing_keys"])
        if needed := [key for key in missing if not key.startswith("pooler.") and not key.endswith("mask_token")]:
            raise ValueError(f"its checkpoint lacks the weights {needed[0]}")
        self.has_pooler = not any(key.startswith("pooler.") for key in missing)
        if hasattr(model.config, "mask_ratio"):  # a masked autoencoder would hide random patches
            model.config.mask_ratio = 0.0
        self.device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        self.model = model.float().to(self.device).eval()
        self.processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)

    def describe(self, images: list[np.ndarray]) -> np.ndarray:
        import torch

        # Images are prepared alone and batched by shape, because padding would tie a vector to the rest of its batch.
        inputs = [self.processor(Image.fromarray(image), return_tensors="pt")["pixel_values"] for image in images]
        by_shape = defaultdict(list)
        for row, pixels in enumerate(inputs):
            by_shape[pixels.shape].append(row)
        vectors: dict[int, np.ndarray] = {}
        with torch.inference_mode():
            for rows in by_shape.values():
                pooled = self._pooled(torch.cat([inputs[row] for row in rows]).to(self.device, torch.float32))
                vectors.update(zip(rows, pooled.cpu().numpy(), strict=True))
        return np.stack([vectors[row] for row in range(len(images))])

    def _pooled(self, pixels: Any) -> Any:
        """The model's own pooling; or else its class token, or the mean over its places."""
        output = getattr(self.model, "get_image_features", self.model)(pixel_values=pixels)  # CLIP also takes text
        if not self.has_pooler:
            return output.last_hidden_state[:, 0]
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=(2, 3) if states.ndim == 4 else 1)


register(model_descriptor("resnet50", "microsoft/resnet-50"))
register(model_descriptor("dinov2", "facebook/dinov2-small"))
