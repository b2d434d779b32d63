"""Progress bars."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: float, unit: str) -> "tqdm[Any]":
    """Make a bar that quick work never shows and that does not flood a log file."""
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=isinstance(total, float),
        delay=0.5,
        mininterval=0.2 if sys.stderr.isatty() else 5,
    )
