"""Errors whose message names the cause and the way out, in one line."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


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


def check_choice(kind: str, value: object, choices: Collection[str]) -> None:
    """Refuse a name that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"There is no {kind} {value!r}. Choose one of {listing(choices, 30)}."
        )


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Refuse an argument of the wrong type, saying in ``wanted`` what to give."""
    if not isinstance(value, kind):
        raise InputError(
            f"{name} cannot be of type {type(value).__name__}. Give {wanted}."
        )


@contextmanager
def failing_as(message: str) -> Iterator[None]:
    """Give any error that damaged input may cause one message."""
    try:
        yield
    except (C3VisionError, PermissionError, MemoryError):
        raise
    except Exception as error:
        raise InputError(message) from error


def counted(number: int, noun: str) -> str:
    """Write a number with its noun."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def optional_module(name: str, extra: str) -> Any:
    """Import a module that only one of c3vision's extras installs."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"This needs {name.partition('.')[0]}. Install c3vision with its extra "
            f"{extra}, "
            f'as in `pip install ".[{extra}]"`.'
        ) from error
