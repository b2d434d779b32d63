"""Short names for array types, unit vectors and batches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


def unit(vectors: Floats) -> Floats:
    """Scale vectors to a length of 1, but leave zeros."""
    return np.asarray(
        vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    )


def batches(count: int, size: int) -> list[slice]:
    """Part ``count`` rows into runs of ``size``, of which the last may be shorter."""
    return [slice(at, min(at + size, count)) for at in range(0, count, size)]
