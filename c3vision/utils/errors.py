"""Errors whose message names the cause and the way out, in one line."""

from collections.abc import Iterable


class C3VisionError(Exception):
    """Something that the user can put right."""


class InputError(C3VisionError, ValueError):
    """A file, argument or setting cannot be used."""


class RigError(C3VisionError, RuntimeError):
    """A stream, the screen or a process of a live sitting failed."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, shortening a long list."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest or "none"
