"""BioSemi straight from ActiView's TCP server."""

import ipaddress
import socket
import time
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from c3vision import lsl
from c3vision.eeg.channels import Layout
from c3vision.eeg.formats.bdf import decode_int24
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, RigError

EXAMPLE = "actiview://localhost:8888?eeg=64&ex=8&aux=0&rate=2048"
_DEFAULTS = {"eeg": 64, "ex": 8, "aux": 0, "rate": 2048}
_MICROVOLTS_PER_STEP = 1 / 32
# The speed mode and the Mk2 flag, which never change while the amplifier is on.
_STEADY_STATUS_BITS = 0xAE0000
_CHECK_SECONDS = 1.0


class ActiView:
    """A `Source` for ActiView, which must be set to add the Status channel.

    The stream has neither header nor time stamps. A wrong channel count or rate gives
    garbage and no error, so both are checked against what arrives.

    Parameters
    ----------
    address : str
        Such as `EXAMPLE`, whose values are the defaults.
    network : bool
        Allow a host other than this machine.
    """

    simulated = False
    live = True

    def __init__(self, address: str, network: bool) -> None:
        try:
            url = urlsplit(address)
            self._server = url.hostname or "localhost", url.port or 8888
            given = _DEFAULTS | {
                name.lower(): int(value)
                for name, value in parse_qsl(url.query, strict_parsing=True)
            }
            eeg, ex, aux, rate = given.values()
            if not (0 < eeg <= 256 and 0 <= ex <= 8 and 0 <= aux <= 64 and rate > 0):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{address} is not an ActiView address. Write it as '{EXAMPLE}'."
            ) from None
        if not (network or _is_local(self._server[0])):
            raise InputError(
                f"{self._server[0]} is another machine. Add --network to allow that."
            )
        labels = [f"{'ABCDEFGH'[at // 32]}{at % 32 + 1}" for at in range(eeg)]
        labels += (
            [f"EX{at + 1}" for at in range(ex)]
            + [f"AUX{at + 1}" for at in range(aux)]
            + ["Status"]
        )
        self.layout = Layout.describe(
            f"ActiView on port {self._server[1]}", rate, labels, [""] * len(labels)
        )
        self._socket: socket.socket | None = None
        self._bytes = b""
        try:
            self._check()
        except RigError:
            self.close()
            raise

    def pull(self, timeout: float) -> tuple[Floats, Floats]:
        """Wait for samples, connecting again if ActiView has gone."""
        try:
            self._socket = self._socket or socket.create_connection(
                self._server, timeout
            )
            self._socket.settimeout(timeout)
            if not (received := self._socket.recv(1 << 20)):
                raise ConnectionResetError
            self._bytes += received
        except TimeoutError:
            pass
        except OSError:
            self.close()
            time.sleep(timeout)
        width = len(self.layout.names)
        whole = len(self._bytes) - len(self._bytes) % (3 * width)
        samples = (
            decode_int24(b"\0" + self._bytes[:whole])
            .reshape(-1, width)
            .astype(np.float32)
        )
        self._bytes = self._bytes[whole:]
        samples[:, :-1] *= _MICROVOLTS_PER_STEP
        return samples, lsl.now() - np.arange(len(samples))[::-1] / self.layout.sfreq

    def skip_backlog(self) -> None:
        """Start afresh, since ActiView drops a reader that has fallen behind."""
        self.close()

    def close(self) -> None:
        """Hang up."""
        if self._socket:
            self._socket.close()
        self._socket, self._bytes = None, b""

    def _check(self) -> None:
        chunks, deadline = [], time.monotonic() + 5
        while time.monotonic() < deadline:
            samples, stamps = self.pull(0.2)
            if len(samples):
                chunks.append((samples[:, -1].astype(int), stamps[-1]))
                deadline = min(deadline, time.monotonic() + _CHECK_SECONDS)
        if len(chunks) < 2:
            raise RigError(
                f"{self.layout.source} sends nothing. Start its acquisition, and "
                "check the port on its TCP tab."
            )
        status = np.concatenate([words for words, _ in chunks])
        rate = (len(status) - len(chunks[0][0])) / (chunks[-1][1] - chunks[0][1])
        flags = status & _STEADY_STATUS_BITS
        if (
            np.ptp(flags)
            or np.mean(np.diff(status) != 0) > 0.5
            or not 0.7 < rate / self.layout.sfreq < 1.4
        ):
            raise RigError(
                f"{self.layout.source} does not send {len(self.layout.names)} "
                f"channels at {self.layout.sfreq:g} Hz with Status last. On its TCP "
                "tab, add the Trigger/Status channel, and give the counts as in "
                f"'{EXAMPLE}'."
            )


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
