"""Playing a recording out over LSL, to rehearse a live set-up."""

import logging
import secrets
import time
from collections import deque

import numpy as np

from c3vision import lsl
from c3vision.eeg.recording import Recording
from c3vision.utils.processes import sleep_until
from c3vision.utils.progress import progress_bar

_CHUNK_SECONDS = 1 / 64
_READ_SECONDS = 2.0
_GAP_SECONDS = 1.0
_LINGER_SECONDS = 1.0

logger = logging.getLogger(__name__)


def play(recording: Recording, speed: float = 1.0, wait: bool = False) -> None:
    """Send the scalp channels as one stream, and the events as a marker stream.

    Stamps follow the recording's own time, so that a listener cuts the same epochs at
    any ``speed``. With ``wait``, playing starts once both streams have a listener.
    """
    layout, sfreq = recording.layout, recording.layout.sfreq
    prefix = lsl.SIMULATOR_SOURCE if recording.simulated else "c3vision"
    source_id = f"{prefix}-{secrets.token_hex(4)}{lsl.PLAYBACK_SUFFIX}"
    eeg = lsl.eeg_outlet(
        "c3vision-replay", layout.eeg_names, ["EEG"] * len(layout.eeg), sfreq, source_id
    )
    markers = lsl.irregular_outlet(
        "c3vision-replay-markers",
        "Markers",
        ["marker"],
        "string",
        f"{source_id}-markers",
    )
    logger.info(
        "Playing as the LSL streams 'c3vision-replay' and 'c3vision-replay-markers'."
    )
    while wait and not (eeg.have_consumers() and markers.have_consumers()):
        time.sleep(0.05)
    events = deque(sorted(recording.events, key=lambda event: event.sample))
    origin, began = lsl.now(), time.perf_counter()
    step = max(1, round(_CHUNK_SECONDS * sfreq))
    with progress_bar("Playing", recording.n_samples, "samples") as bar:
        for start, samples, after_break in recording.chunks(
            list(layout.eeg), round(_READ_SECONDS * sfreq)
        ):
            origin = origin + _GAP_SECONDS * after_break
            began = began + _GAP_SECONDS * after_break / speed
            for at in range(0, len(samples), step):
                chunk = np.ascontiguousarray(samples[at : at + step], np.float32)
                last = start + at + len(chunk) - 1
                sleep_until(began + last / sfreq / speed)
                while events and events[0].sample <= last:
                    event = events.popleft()
                    markers.push_sample([event.name], origin + event.sample / sfreq)
                eeg.push_chunk(chunk, origin + last / sfreq)
            bar.update(len(samples))
    time.sleep(_LINGER_SECONDS)  # Closing an outlet drops what it has not yet sent.
