"""DINOv2-small in transformers and PyTorch: FOLDER SIZE OUT.npz. See indexing_speed.py."""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

folder, size, out = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
paths, features = sorted(folder.rglob("*.jpg")), []
began = time.perf_counter()
for at in range(0, len(paths), 16):
    images = [
        Image.open(path).convert("RGB").resize((size, size))
        for path in paths[at : at + 16]
    ]
    pixels = (np.array(images) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        features.append(
            model(
                torch.from_numpy(pixels).float().permute(0, 3, 1, 2)
            ).pooler_output.numpy()
        )
rate = len(paths) / (time.perf_counter() - began)
np.savez(
    out,
    ids=[path.relative_to(folder).as_posix() for path in paths],
    features=np.vstack(features),
    rate=rate,
)
