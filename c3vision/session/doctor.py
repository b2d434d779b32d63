"""Checking a rig before a participant is in the chair."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata

import numpy as np

from c3vision.eeg.quality import (
    amplifier_flags,
    assess_electrodes,
    summarise_electrodes,
)
from c3vision.eeg.scalp import scalp_positions
from c3vision.eeg.sources import SourceSpec, collect, open_source
from c3vision.presenter import stage
from c3vision.presenter.messages import Display, Timing
from c3vision.session.rig import display_delay
from c3vision.utils.errors import C3VisionError, RigError, listing
from c3vision.utils.processes import Child
from c3vision.utils.screen import has_screen
from c3vision.utils.threads import parallel_map

_LIBRARIES = {
    "mne": "mne", "sklearn": "scikit-learn", "cv2": "opencv-python", "onnxruntime": "onnxruntime",
    "faiss": "faiss-cpu", "pylsl": "pylsl", "PyQt6.QtWidgets": "PyQt6",
}  # fmt: skip


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    fine: bool
    text: str

    def __str__(self) -> str:
        return f"{'ok     ' if self.fine else 'PROBLEM'}  {self.text}"


def check_rig(spec: SourceSpec, display: Display) -> Iterator[Finding]:
    """Check the libraries, the EEG and the screen, going on after any that fails."""
    checks: list[Callable[[], Iterator[Finding]]] = [
        _libraries,
        lambda: _eeg(spec),
        lambda: _screen(display),
    ]
    for check in checks:
        try:
            yield from check()
        except C3VisionError as error:
            yield Finding(False, str(error))


def _libraries() -> Iterator[Finding]:
    def load(module: str) -> subprocess.CompletedProcess[str]:
        # In a process of its own, since a broken native library can end the one that loads it.
        command = [sys.executable, "-c", f"import {module}"]
        return subprocess.run(command, capture_output=True, text=True, errors="replace")

    working = []
    for package, result in zip(
        _LIBRARIES.values(), parallel_map(load, _LIBRARIES), strict=True
    ):
        if result.returncode:
            cause = "".join(result.stderr.strip().splitlines()[-1:])
            yield Finding(
                False,
                f"{package} does not load ({cause}). On Debian, ./run installs what "
                "it needs.",
            )
        else:
            working.append(f"{package} {metadata.version(package)}")
    yield Finding(True, f"Libraries: {', '.join(working)}.")


def _eeg(spec: SourceSpec) -> Iterator[Finding]:
    source = open_source(spec)
    layout = source.layout
    samples, stamps = collect(source, 3)
    yield Finding(True, f"{layout.summary(source.simulated)}.")
    rate = (len(stamps) - 1) / float(np.ptp(stamps) or 1)
    if abs(rate / layout.sfreq - 1) > 0.05:
        yield Finding(
            False,
            f"Its samples arrive at {rate:.0f} Hz. Check the amplifier's rate and its "
            "link.",
        )
    if np.isnan(scalp_positions(layout.eeg_names)).all():
        yield Finding(
            False,
            f"No channel has a 10-05 name ({listing(layout.eeg_names, 4)}), so there "
            "will be no scalp maps. Name them with --cap.",
        )
    electrodes = assess_electrodes(samples, layout)
    yield Finding(
        all(e.state == "good" for e in electrodes), summarise_electrodes(electrodes)
    )
    for flag, fine in amplifier_flags(samples, layout).items():
        yield Finding(fine, f"{flag}.")
    if "Trig1" in layout.names and layout.sfreq == 512:
        yield Finding(
            False,
            'Untick "Resample to 512 Hz" in the connector: it ruins triggers.',
        )


def _screen(display: Display) -> Iterator[Finding]:
    if not has_screen():
        raise RigError(
            "There is no screen. Run this on the stimulus computer's desktop."
        )
    with closing(
        Child("presenter", stage.serve, display, "c3vision-doctor")
    ) as presenter:
        timing: Timing = presenter.receive()
    if not timing.vsync:
        raise RigError(
            f"On screen {display.screen}, flips do not wait for the refresh, so "
            "display timing is not valid. Switch vsync on in the graphics driver, "
            "and use the full screen."
        )
    frames = range(
        int(timing.refresh_rate / 4.95),
        int(np.ceil(timing.refresh_rate / 10.1)) - 1,
        -1,
    )
    rates = listing((f"{timing.refresh_rate / n:.3g}" for n in frames), 40)
    yield Finding(
        True,
        f"Screen {display.screen} refreshes at {timing.refresh_rate:.1f} Hz with "
        f"vsync. It allows {rates} images a second.",
    )
    delay = display_delay(display, timing)
    measured = (
        "has not been measured; see calibration/README.md"
        if delay is None
        else f"is {delay * 1000:.1f} ms"
    )
    yield Finding(True, f"The display's delay {measured}.")
