"""Steering a sitting that runs in another process."""

from contextlib import closing
from pathlib import Path

from c3vision.session.store import SessionStore
from c3vision.utils.errors import InputError, check_choice

COMMANDS = ("pause", "continue", "repeat", "stop")


def send_command(path: Path, command: str) -> None:
    """Ask a running sitting to pause, continue, repeat its latest block or stop."""
    check_choice("command", command, COMMANDS)
    with closing(SessionStore.open(path)) as store:
        if not store.running:
            raise InputError(
                f"{path} is not running. Carry on with `c3vision resume {path}`."
            )
        if store.properties["kind"] == "decode" and command != "stop":
            raise InputError(
                f"{path} follows another program's images, and can only stop. "
                f"{command.capitalize()} in that program."
            )
        store.send_command(command)
