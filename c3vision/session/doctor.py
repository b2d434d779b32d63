"""Checking a rig before a participant is in the chair."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np

from c3vision import lsl
from c3vision.acquisition.messages import Expect, Onset, Start, Stop
from c3vision.eeg.epochs import EpochSettings
from c3vision.eeg.photodiode import Delay, measure_delay
from c3vision.eeg.quality import (
    amplifier_flags,
    assess_electrodes,
    summarise_electrodes,
)
from c3vision.eeg.recorder import read_back
from c3vision.eeg.scalp import scalp_positions
from c3vision.eeg.sources import SourceSpec, collect, open_source
from c3vision.presenter import stage
from c3vision.presenter.messages import Block, Display, Timing
from c3vision.session.rig import Rig, display_delay, rig_file, store_display_delay
from c3vision.utils.errors import C3VisionError, RigError, listing
from c3vision.utils.processes import Child
from c3vision.utils.screen import has_screen

_LIBRARIES = {
    "mne": "mne", "sklearn": "scikit-learn", "cv2": "opencv-python", "onnxruntime": "onnxruntime",
    "faiss": "faiss-cpu", "pylsl": "pylsl", "PyQt6.QtWidgets": "PyQt6",
}  # fmt: skip
_N_PULSES = 100
_MOST_JITTER = 0.005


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
    working = []
    for module, package in _LIBRARIES.items():
        # In a process of its own, since a broken native library can end the one that loads it.
        result = subprocess.run(
            [sys.executable, "-c", f"import {module}"],
            capture_output=True,
            text=True,
            errors="replace",
        )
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


def timing_run(spec: SourceSpec, display: Display, channel: str) -> Finding:
    """Flash the photodiode's patch, measure the light's delay, and store it if it is valid."""
    display = replace(display, photodiode=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        rig, header = Rig(stack, spec, display), Path(scratch, "timing.vhdr")
        layout = rig.found.layout
        if channel not in layout.names:
            raise RigError(
                f"{layout.source} has no channel {channel!r}. Its last ones are "
                f"{listing(layout.names[-12:], 12)}."
            )
        rig.open_screen()
        rig.acquisition.send(Start(header, rig.markers(0), (channel,), EpochSettings()))
        rig.acquisition.receive()
        markers = [lsl.Marker(at, "timing") for at in range(_N_PULSES)]
        rig.acquisition.send(Expect(dict.fromkeys(markers)))
        rig.presenter.send(
            Block(markers, [np.full((1, 1, 3), 110, np.uint8)] * _N_PULSES, 110, 0.5)
        )
        onsets, stopping = [], False
        while True:
            if not stopping and rig.presenter.poll():
                rig.presenter.receive()
                rig.acquisition.send(Stop())
                stopping = True
            report = rig.acquisition.receive() if rig.acquisition.poll(0.05) else None
            if isinstance(report, Stop):
                break
            if isinstance(report, Onset) and report.sample is not None:
                onsets.append(report.sample)
        recording = read_back(header, layout)
        light = recording.read(0, recording.n_samples, [layout.names.index(channel)])[
            :, 0
        ]
    return judge_delay(
        measure_delay(light, onsets, layout.sfreq, 1 / rig.timing.rate),
        display,
        rig.timing,
    )


def judge_delay(delay: Delay, display: Display, timing: Timing) -> Finding:
    """Store a measured delay if it can be relied on, and say so."""
    text = (
        f"Light follows the onset by {delay.offset * 1000:.1f} ms, with a jitter of "
        f"{delay.jitter * 1000:.1f} ms ({delay.n_seen} of {delay.n_sent} pulses seen)."
    )
    if not timing.vsync:
        return Finding(
            False,
            f"{text} With no vsync this is not valid, and it has not been stored.",
        )
    if delay.jitter > _MOST_JITTER:
        return Finding(
            False,
            f"{text} That is too unsteady to store. Switch off the screen's picture "
            "processing and any compositor.",
        )
    store_display_delay(display, timing, delay.offset)
    return Finding(
        True,
        f"{text} It is stored in {rig_file()}, and applies from the next sitting; "
        "calibrate anew.",
    )
