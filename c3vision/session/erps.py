"""The average response to each class of image, from a session that may still be running."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import Epoch, Epocher, EpochSettings
from c3vision.eeg.recorder import read_back
from c3vision.eeg.scalp import REFERENCED_FROM
from c3vision.session.store import DISCARDED, EEG_FILE, UNFINISHED, Stimulus
from c3vision.utils.arrays import Floats

ERP_SETTINGS = EpochSettings(sfreq=100, tmin=-0.1, tmax=0.9)
_HIGH_SCORE = 1
# By whether the class is known, and whether it is the one of interest.
_NAMES = {
    (True, False): "distractors",
    (True, True): "targets",
    (False, False): "low scores",
    (False, True): "high scores",
}
_CHUNK_SECONDS = 5.0
_MOST_MICROVOLTS = 100.0


@dataclass(frozen=True)
class Average:
    """One class's ``(n_channels, n_times)``, against the median channel if there are many."""

    label: str
    is_of_interest: bool
    values: Floats


class Averager:
    """Averages epochs by their labels or, where they have none, by their scores."""

    def __init__(self, session: Path, layout: Layout) -> None:
        self._header, self._layout = session / EEG_FILE, layout
        self._epocher = Epocher(ERP_SETTINGS, layout.sfreq)
        self._n_read = 0
        self._asked: set[int] = set()
        self._waiting: dict[int, Floats | None] = {}
        self._sums: dict[tuple[bool, bool], Floats] = {}
        self._counts: Counter[tuple[bool, bool]] = Counter()

    def update(
        self, stimuli: list[Stimulus], most_seconds: float = np.inf
    ) -> list[Average]:
        """Read what is new since the last call, and give the averages so far."""
        recording, sfreq = read_back(self._header, self._layout), self._layout.sfreq
        for shown in stimuli:
            if shown.sample is not None and shown.serial not in self._asked:
                self._asked.add(shown.serial)
                self._keep(self._epocher.add_onset(shown.serial, shown.sample))
        stop = int(min(recording.n_samples, self._n_read + most_seconds * sfreq))
        by_serial = {shown.serial: shown for shown in stimuli}
        chunks = replace(recording, n_samples=stop).chunks(
            list(self._layout.eeg), round(_CHUNK_SECONDS * sfreq), self._n_read
        )
        for _, samples, after_break in chunks:
            if after_break:
                self._epocher.restart()
            self._keep(self._epocher.push(samples))
            self._classify(by_serial)
        self._n_read = stop
        self._classify(by_serial)
        return [
            Average(f"{_NAMES[kind]} ({count})", kind[1], self._sums[kind] / count)
            for kind, count in sorted(self._counts.items())
        ]

    def _keep(self, epochs: list[Epoch]) -> None:
        self._waiting |= {epoch.key: epoch.data for epoch in epochs}

    def _classify(self, stimuli: dict[int, Stimulus]) -> None:
        for serial in list(self._waiting):
            shown = stimuli[serial]
            if shown.label is None and shown.score == UNFINISHED:
                continue
            if (data := self._waiting.pop(serial)) is None or shown.score == DISCARDED:
                continue
            if len(data) >= REFERENCED_FROM:
                data = data - np.median(data, axis=0)
            kind = True, bool(shown.label)
            if shown.label is None:
                kind = False, (shown.score.value or 0) > _HIGH_SCORE
            clipped = data.clip(-_MOST_MICROVOLTS, _MOST_MICROVOLTS)
            self._sums[kind] = self._sums.get(kind, 0) + clipped
            self._counts[kind] += 1


def erp_channel(names: tuple[str, ...]) -> int:
    """Choose the channel that shows the P3 best."""
    folded = [name.casefold() for name in names]
    return next(
        (folded.index(name) for name in ("pz", "cpz", "cz") if name in folded), 0
    )
