"""Short names for array types, and unit vectors."""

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
