"""Lab Streaming Layer, confined to this machine, and the streams that we define."""

import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from c3vision.utils.errors import RigError, listing

MARKER_STREAM = "c3vision-markers"
SCORE_STREAM = "c3vision-scores"
# How source ids start or end.
SIMULATOR_SOURCE = "c3vision-simulator"
PLAYBACK_SUFFIX = "-playback"

# liblsl discards the whole text for one bad value, and then searches the network.
# Each query holds one of LSL's 32 ports until its MaxRTT. With the default, one long
# search takes them all, and a stream that opens meanwhile can never be found.
_LOCAL_CONFIG = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
ListenAddress = 127.0.0.1
Interfaces = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[tuning]
MulticastMinRTT = 0.05
UnicastMinRTT = 0.2
MulticastMaxRTT = 0.25
UnicastMaxRTT = 0.5
[log]
level = -3
"""
_scope: set[str] = set()


def local_config() -> str:
    """Return the liblsl settings that keep discovery on this machine."""
    session = os.environ.get("C3VISION_LSL_SESSION", "default")
    if not (session.isascii() and session.isalnum()):
        raise RigError("C3VISION_LSL_SESSION may hold only letters and digits.")
    return _LOCAL_CONFIG.format(session=session)


def allow_network() -> None:
    """Let this process find streams on the lab network. Call it before any use of LSL."""
    _scope.add("network")


def config() -> str:
    """Return the liblsl settings of this process."""
    local = local_config()
    # Without its section, LSL's usual multicast and broadcast apply.
    return re.sub(r"\[multicast\][^[]*", "", local) if _scope else local


@cache
def library() -> Any:
    """Load and configure pylsl. Offline commands never call this."""
    settings = config()
    try:
        import pylsl
    except (RuntimeError, OSError) as error:
        raise RigError(
            "The LSL library (liblsl) did not load. Install it, for example from "
            "conda-forge, and set PYLSL_LIB to its path."
        ) from error
    pylsl.set_config_content(settings)
    return pylsl


def now() -> float:
    """Read the clock that all time stamps are corrected to, in seconds."""
    return float(library().local_clock())


def open_inlet(found: Any, timeout: float = 10.0) -> Any:
    """Subscribe to a resolved stream, with its stamps corrected to our clock."""
    pylsl = library()
    # LSL's own smoothing would hide dropouts and mis-time what follows them.
    inlet = pylsl.StreamInlet(found, processing_flags=pylsl.proc_clocksync)
    try:
        inlet.time_correction(timeout)
        inlet.open_stream(timeout)
    except (pylsl.util.TimeoutError, pylsl.util.LostError) as error:
        raise RigError(
            f"The LSL stream {found.name()!r} does not answer. Restart its program."
        ) from error
    return inlet


def find_stream(
    fits: Callable[[Any], bool],
    wanted: str,
    way_out: str,
    option: str,
    seconds: float = 5.0,
) -> Any:
    """Find the one stream that fits, or say what is there instead."""
    deadline = time.monotonic() + seconds
    while True:
        visible = library().resolve_streams(0.4)
        if (found := list(filter(fits, visible))) or time.monotonic() > deadline:
            break
    names = listing(
        f"{s.name()!r} ({s.type()}, source id {s.source_id()!r})"
        for s in found or visible
    )
    if not found:
        raise RigError(
            f"There is no LSL stream {wanted} (streams found: {names}). {way_out}"
        )
    if len(found) > 1:
        raise RigError(
            f"Several streams fit: {names}. Give {option} a name or source id."
        )
    return found[0]


def eeg_outlet(
    name: str, labels: Sequence[str], kinds: Sequence[str], sfreq: float, source_id: str
) -> Any:
    """Publish a stream of float32 microvolts."""
    pylsl = library()
    info = pylsl.StreamInfo(name, "EEG", len(labels), sfreq, "float32", source_id)
    info.set_channel_labels(list(labels))
    info.set_channel_types(list(kinds))
    info.set_channel_units("microvolts")
    return pylsl.StreamOutlet(info)


def irregular_outlet(
    name: str, kind: str, labels: list[str], channel_format: str, source_id: str
) -> Any:
    """Publish a stream that has one sample per stimulus."""
    pylsl = library()
    info = pylsl.StreamInfo(
        name, kind, len(labels), pylsl.IRREGULAR_RATE, channel_format, source_id
    )
    info.set_channel_labels(labels)
    return pylsl.StreamOutlet(info)


@dataclass(frozen=True)
class Marker:
    """What the presenter says of an image: its place in the sitting and a token."""

    serial: int
    token: str

    @property
    def code(self) -> int:
        """The hardware trigger that goes with it. No two neighbours share one."""
        return 1 + self.serial % 255

    def __str__(self) -> str:
        return f"{self.serial}:{self.token}"

    @classmethod
    def parse(cls, text: str) -> "Marker | None":
        """Read a marker, or return None if the text is not one of ours."""
        serial, colon, token = text.partition(":")
        ours = colon and serial.isdecimal() and len(serial) < 10
        return cls(int(serial), token) if ours else None
