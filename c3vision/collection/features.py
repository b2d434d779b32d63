"""Embeddings that users bring."""

import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_file


def read_features(path: Path) -> tuple[list[str], Floats]:
    """Read and check the arrays ``ids`` and ``features`` of an .npz file."""
    check_file(path)
    recipe = "numpy.savez(FILE, ids=numpy.array(ids, dtype=str), features=features)"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            names, features = arrays["ids"], arrays["features"]
            features = np.ascontiguousarray(features, np.float32)
    except (KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} does not hold plain arrays `ids` and `features` ({error}). "
            f"Write it with {recipe}."
        ) from error
    if features.ndim != 2 or names.shape != features.shape[:1] or not features.size:
        raise InputError(
            f"{path} has ids of shape {names.shape} and features of shape "
            f"{features.shape}. Give one row of features for each id."
        )
    if names.dtype.kind == "S":
        names = np.char.decode(names, "utf-8")
    ids = [name.replace("\\", "/") for name in names.astype(str).tolist()]
    if len(set(ids)) < len(ids):
        repeated = (item for item, count in Counter(ids).items() if count > 1)
        raise InputError(
            f"{path} repeats the ids {listing(repeated)}. Keep one of each."
        )
    if (bad := np.flatnonzero(~np.isfinite(features.sum(axis=1)))).size:
        raise InputError(
            f"{path} has NaN or infinite features for "
            f"{listing(ids[at] for at in bad)}. Leave those items out."
        )
    return ids, features
