"""DINOv2-small in transformers and PyTorch: FOLDER SIZE OUT.npz. See indexing_speed.py."""

import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Dinov2Model

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def load():
    return Dinov2Model.from_pretrained("facebook/dinov2-small").eval()


def embed(model, images, size=196):
    images, features = iter(images), []
    while batch := [
        one.convert("RGB").resize((size, size)) for one in islice(images, 16)
    ]:
        pixels = torch.from_numpy((np.array(batch) / 255 - MEAN) / DEVIATION).float()
        with torch.inference_mode():
            features.append(model(pixels.permute(0, 3, 1, 2)).pooler_output.numpy())
    return np.vstack(features)


if __name__ == "__main__":
    folder, size, out = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    network, paths = load(), sorted(folder.rglob("*.jpg"))
    began = time.perf_counter()
    embeddings = embed(network, map(Image.open, paths), size)
    rate = len(paths) / (time.perf_counter() - began)
    ids = [path.relative_to(folder).as_posix() for path in paths]
    np.savez(out, ids=ids, features=embeddings, rate=rate)
