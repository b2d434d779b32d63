"""A child process with a pipe, which reports its errors and never outlives us."""

import multiprocessing
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from c3vision.utils.errors import C3VisionError, RigError

_EXIT_TIMEOUT = 5.0


class Pipe(Protocol):
    """One end of a `multiprocessing.Pipe`, whose class differs on Windows."""

    def send(self, obj: Any) -> None:
        """Send a message."""

    def recv(self) -> Any:
        """Wait for a message; raise `EOFError` once the other end has gone."""

    def poll(self, timeout: float = 0.0) -> bool:
        """Tell whether `recv` would return or raise at once."""


class Child:
    """Run ``serve(pipe, *args)`` in a new process.

    ``serve`` must poll its pipe. Closing the child, or the death of its parent, ends
    the pipe, and the `EOFError` that follows unwinds ``serve``.
    """

    def __init__(self, name: str, serve: Callable[..., None], *args: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._name = name
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_run, args=(serve, theirs, *args), name=name, daemon=True
        )
        self._process.start()
        theirs.close()

    def send(self, message: Any) -> None:
        """Send a message to the child."""
        try:
            self._pipe.send(message)
        except OSError:
            while True:  # Its last words, or their absence, raise the real cause.
                self.receive()

    def poll(self, timeout: float = 0.0) -> bool:
        """Tell whether `receive` would return or raise at once."""
        try:
            return self._pipe.poll(timeout)
        except BrokenPipeError:  # How Windows reports a child that has gone.
            return True

    def receive(self) -> Any:
        """Wait for a message, and raise here what went wrong in the child."""
        try:
            message = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise RigError(f"The {self._name} process ended unexpectedly.") from error
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        """Let the child finish, and kill it if it does not."""
        self._pipe.close()
        self._process.join(_EXIT_TIMEOUT)
        self._process.kill()
        self._process.join()


def _run(serve: Callable[..., None], pipe: Pipe, *args: Any) -> None:
    # Ctrl+C reaches every process of the terminal; the parent ends them in order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        try:
            serve(pipe, *args)
        except (C3VisionError, OSError) as error:
            pipe.send(error)


def sleep_until(deadline: float) -> None:
    """Sleep until `time.perf_counter` reaches ``deadline``."""
    time.sleep(max(0.0, deadline - time.perf_counter()))
