"""Image embeddings on onnxruntime."""

import hashlib
import logging
import math
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from PIL import Image

from c3vision import defaults
from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.errors import InputError
from c3vision.utils.storage import replacing

INPUT_SIZE = 196
WIDTH = 384
_WEIGHTS_FILE = "model.safetensors"
# Raise this when the graph changes, so that cached networks are built again.
_NETWORK_REVISION = 2
_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")
_LOADING = threading.Lock()

logger = logging.getLogger(__name__)


class Embedder:
    """DINOv2-small. Several threads may call it at once.

    Parameters
    ----------
    weights : str
        A model name on Hugging Face, or a folder that holds ``model.safetensors``.
    size : int
        Side of the network's input, in pixels; a multiple of 14.
    """

    def __init__(self, weights: str = defaults.WEIGHTS, size: int = INPUT_SIZE) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        path = _locate_weights(weights)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self.size = size
        self.weights = (
            str(Path(weights).resolve()) if Path(weights).exists() else weights
        )
        #: Embeddings can be compared only if their names are equal.
        self.name = f"dinov2-small-{digest}-{size}px-r{_NETWORK_REVISION}"
        gpus = [name for name in _GPUS if name in onnxruntime.get_available_providers()]
        # Eight bits are twice as fast on a processor, and GPUs have no kernels for them.
        bits = 32 if gpus else 8
        folder = os.environ.get("C3VISION_CACHE") or platformdirs.user_cache_dir(
            "c3vision"
        )
        network = Path(folder, f"{self.name}-{bits}bit.onnx")
        if not network.exists():
            _convert(path, size, bits, network)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # An image a core beats all cores on one.
        self._session = onnxruntime.InferenceSession(
            network, options, providers=[*gpus, "CPUExecutionProvider"]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return load_embedder, (self.weights, self.name)

    def __call__(self, image: Image.Image) -> Floats:
        """Embed one image."""
        square = image.resize((self.size, self.size), Image.Resampling.BICUBIC)
        return np.array(self._tokens(np.asarray(square))[0])

    def patches(self, pixels: Pixels) -> Floats:
        """Embed each patch of a ``(size, size, 3)`` picture, as a square of tokens."""
        tokens = self._tokens(pixels)[1:]
        return tokens.reshape(side := math.isqrt(len(tokens)), side, -1)

    def _tokens(self, pixels: Pixels) -> Floats:
        # Activations are quantised over a whole batch, so a batch of one keeps each
        # embedding independent of the files that happen to be read beside it.
        (tokens,) = self._session.run(None, {"pixels": pixels[None]})
        return np.asarray(tokens[0])


_load_once = cache(Embedder)


def load_embedder(weights: str, name: str) -> Embedder:
    """Give this process's copy of the network that made some embeddings."""
    with _LOADING:
        embedder = _load_once(weights)
    if embedder.name != name:
        raise InputError(
            f"{weights} is not the network that this collection is made with. Give "
            "every machine the same weights and c3vision, and run `c3vision index` "
            "again."
        )
    return embedder


def _locate_weights(weights: str) -> Path:
    for path in Path(weights, _WEIGHTS_FILE), Path(weights):
        if path.is_file():
            return path
    way_out = f"Give --weights a folder with the {_WEIGHTS_FILE} of {defaults.WEIGHTS}."
    if Path(weights).exists() or Path(weights).is_absolute():
        raise InputError(f"There is no {_WEIGHTS_FILE} in {weights}. {way_out}")

    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(weights, _WEIGHTS_FILE)
        if isinstance(cached, str):
            return Path(cached)
        logger.info("Downloading %s from Hugging Face, once.", weights)
        return Path(huggingface_hub.hf_hub_download(weights, _WEIGHTS_FILE))
    except Exception as error:  # The hub lets its HTTP client's errors through.
        raise InputError(
            f"Could not download {weights} ({type(error).__name__}). {way_out}"
        ) from error


def _convert(weights: Path, size: int, bits: int, network: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from c3vision.collection.dinov2 import build_network

    try:
        model = build_network(load_file(weights), size)
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            f"{weights} does not hold DINOv2-small. Use the file of "
            f"{defaults.WEIGHTS}, or bring another model's embeddings with --features."
        ) from error
    if bits == 32:
        with replacing(network) as scratch:
            scratch.write_bytes(model.SerializeToString())
        return
    logging.disable(logging.WARNING)  # It advises a step that this graph does not need.
    try:
        with replacing(network) as scratch:
            quantize_dynamic(
                model,
                scratch,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,  # Processors without VNNI would overflow.
            )
    finally:
        logging.disable(logging.NOTSET)
