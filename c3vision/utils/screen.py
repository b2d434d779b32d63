"""Whether there is a screen."""

import os
import sys


def has_screen() -> bool:
    """Tell whether a window could be opened."""
    return sys.platform in {"win32", "darwin"} or bool(os.environ.get("DISPLAY"))
