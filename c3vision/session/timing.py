"""The timing run, which measures the display's delay with a photodiode."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from c3vision import lsl
from c3vision.acquisition.messages import Expect, Onset, Start
from c3vision.acquisition.process import last_reports
from c3vision.eeg.epochs import EpochSettings
from c3vision.eeg.photodiode import Delay, measure_delay
from c3vision.eeg.recorder import read_back
from c3vision.eeg.sources import SourceSpec
from c3vision.presenter.messages import Block, Display, Timing
from c3vision.session.doctor import Finding
from c3vision.session.rig import Rig, rig_file, store_display_delay
from c3vision.utils.errors import RigError, listing

_N_PULSES = 100
_MOST_JITTER = 0.005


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
        reports = []

        def listen() -> None:
            if rig.acquisition.poll(0.05):
                reports.append(rig.acquisition.receive())

        rig.wait_for_presenter(listen)
        reports += last_reports(rig.acquisition)
        onsets = [
            r.sample for r in reports if isinstance(r, Onset) and r.sample is not None
        ]
        recording = read_back(header, layout)
        picks = [layout.names.index(channel)]
        light = recording.read(0, recording.n_samples, picks).ravel()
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
