"""Streams the simulated viewer's EEG as BioSemi's LSL connector would."""

import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from c3vision import defaults, lsl
from c3vision.collection.store import Collection
from c3vision.eeg.channels import BIOSEMI64_LABELS
from c3vision.simulation.viewer import SFREQ, Viewer
from c3vision.utils.processes import Pipe

_LABELS = ["Trig1", *BIOSEMI64_LABELS, *(f"EX{number}" for number in range(1, 9))]
_KINDS = ["Trigger"] + ["EEG"] * 64 + ["EXG"] * 8
# The status word of a Mk2 amplifier (bit 23, the sign) whose CMS is in range (bit 20).
_STATUS = -(1 << 23) + (1 << 20)
_SEND_EVERY = 0.013


@dataclass(frozen=True)
class Simulation:
    """What the simulator alone knows.

    Attributes
    ----------
    targets : tuple of str
        The marker tokens of the images that the viewer is after.
    difficulty, person, seed
        As for `Viewer`.
    """

    targets: tuple[str, ...]
    difficulty: str = defaults.DIFFICULTY
    person: int = 0
    seed: int | None = None

    @classmethod
    def looking_for(
        cls,
        collection: Collection,
        folders: Iterable[str],
        difficulty: str,
        person: int = 0,
        seed: int | None = None,
    ) -> "Simulation":
        """Make a viewer who is after the images in some subfolders."""
        tokens = tuple(map(collection.token, collection.in_folders(folders)))
        return cls(tokens, difficulty, person, seed)


class Amplifier:
    """Hears markers and sends EEG in real time.

    Parameters
    ----------
    simulation : Simulation
        The viewer.
    presenter : str | None
        The source id of the one presenter to watch. By default, any.
    """

    def __init__(self, simulation: Simulation, presenter: str | None = None) -> None:
        pylsl = lsl.library()
        self.source_id = f"{lsl.SIMULATOR_SOURCE}-{secrets.token_hex(4)}"
        self._targets = frozenset(simulation.targets)
        self._viewer = Viewer(simulation.difficulty, simulation.person, simulation.seed)
        self._outlet = lsl.eeg_outlet("BioSemi", _LABELS, _KINDS, SFREQ, self.source_id)
        wanted = ("source_id", presenter) if presenter else ("name", lsl.MARKER_STREAM)
        self._resolver = pylsl.ContinuousResolver(*wanted)
        self._inlets: dict[str, Any] = {}
        self._random = np.random.default_rng(simulation.seed)
        self._start = lsl.now()

    @property
    def watching(self) -> bool:
        """Whether a presenter's markers are being heard."""
        return bool(self._inlets)

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Stream until a condition holds."""
        with threadpool_limits(1):  # Spinning BLAS threads would starve the presenter.
            while not until():
                time.sleep(_SEND_EVERY)
                self._listen()
                self._send()

    def _listen(self) -> None:
        visible = {info.uid(): info for info in self._resolver.results()}
        for uid in visible.keys() - self._inlets.keys():
            # Both ends are on this machine, so the stamps need no correction.
            self._inlets[uid] = lsl.library().StreamInlet(visible[uid])
        for uid, inlet in list(self._inlets.items()):
            texts, stamps = inlet.pull_chunk(0.0, 16)
            for (text,), stamp in zip(texts, stamps, strict=True):
                if marker := lsl.Marker.parse(text):
                    self._viewer.see(
                        round((stamp - self._start) * SFREQ),
                        marker.token in self._targets,
                    )
            if uid not in visible:
                del self._inlets[uid]

    def _send(self) -> None:
        now = lsl.now()
        n_samples = int((now - self._start) * SFREQ) - self._viewer.n_rendered
        if n_samples > 0:
            chunk = np.empty((n_samples, len(_LABELS)), np.float32)
            chunk[:, 0] = _STATUS
            chunk[:, 1:65] = self._viewer.render(n_samples)
            # Unplugged.
            chunk[:, 65:] = self._random.normal(-262e3, 50, (n_samples, 8))
            self._outlet.push_chunk(chunk, now + self._random.normal(0, 0.001))


def serve(pipe: Pipe, simulation: Simulation, presenter: str) -> None:
    """Stream until the pipe closes, sending the source id, then word of the markers."""
    amplifier = Amplifier(simulation, presenter)
    pipe.send(amplifier.source_id)
    amplifier.run(until=lambda: amplifier.watching or pipe.poll())
    pipe.send("watching")
    amplifier.run(until=pipe.poll)
