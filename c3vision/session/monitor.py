"""The state of a session, running or over, read from its folder alone.

Watching thus cannot disturb a sitting, and nobody's EEG is published a second time.
"""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from c3vision.collection.store import Collection
from c3vision.decoding.model import SPOILED
from c3vision.eeg.epochs import Epoch, Epocher, EpochSettings
from c3vision.eeg.events import NAMES
from c3vision.eeg.quality import (
    Electrode,
    amplifier_flags,
    assess_electrodes,
    summarise_electrodes,
)
from c3vision.eeg.recorder import read_back
from c3vision.eeg.scalp import REFERENCED_FROM
from c3vision.presenter.messages import Timing
from c3vision.session.plan import Plan
from c3vision.session.scores import RANKING_FILE
from c3vision.session.sitting import COMMANDS
from c3vision.session.store import (
    DISCARDED,
    EEG_FILE,
    UNFINISHED,
    SessionStore,
    Stimulus,
)
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, check_choice, listing
from c3vision.utils.tables import read_first_rows

ERP_SETTINGS = EpochSettings(sfreq=100, tmin=-0.1, tmax=0.9)
HIGH_SCORE = "score over 1"
_QUALITY_SECONDS = 2.0
_CHUNK_SECONDS = 5.0
_ERP_LIMIT = 100.0


@dataclass(frozen=True)
class Progress:
    """How far a sitting has come."""

    kind: str
    running: bool
    simulated: bool
    note: str
    n_done: int
    n_blocks: int
    stimuli: list[Stimulus]
    aucs: list[tuple[int, float]]
    timing: str

    def lines(self) -> list[str]:
        """Put it in words."""
        faults = Counter(shown.timing for shown in self.stimuli)
        n_scored = sum(shown.score.value is not None for shown in self.stimuli)
        n_spoiled = sum(shown.score.reason == SPOILED for shown in self.stimuli)
        state = self.kind.capitalize() + ", simulated" * self.simulated
        state += ": running" if self.running else ": not running"
        return [
            f"{state}, {self.n_done} of at most {self.n_blocks} blocks done."
            if self.n_blocks
            else f"{state}.",
            f"{len(self.stimuli)} images shown, {n_scored} scored, {n_spoiled} "
            "spoiled by artefacts.",
            *[
                f"{self.timing}. Images hit by dropped frames: {faults['late']} late, "
                f"{faults['short']} short."
            ]
            * bool(self.timing),
            *[f"Cross-validated AUC so far: {auc:.3f}." for _, auc in self.aucs[-1:]],
        ]


class Monitor:
    """Reads a session's folder.

    Attributes
    ----------
    layout : Layout
        The recorded channels.
    collection : Collection | None
        The images, if they are still where they were.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(SessionStore.open(path)) as store:
            self.layout, self._plan = store.layout, store.properties.get("plan")
        try:
            self.collection = (
                Collection.open(Plan.model_validate(self._plan).within(path).collection)
                if self._plan
                else None
            )
        except InputError:
            self.collection = None
        self._epocher = Epocher(ERP_SETTINGS, self.layout.sfreq)
        self._n_read = 0
        self._asked: set[int] = set()
        self._waiting: dict[int, Floats | None] = {}
        self._sums: dict[str, Floats] = {}
        self._counts: Counter[str] = Counter()

    def progress(self) -> Progress:
        """Read the record."""
        with closing(SessionStore.open(self.path)) as store:
            properties = store.properties
            runs = [
                (run.pop("headless"), Timing(**run))
                for run in properties.get("runs", [])
            ]
            # One run with no vsync is enough to spoil the claim for the whole session.
            timing = min(
                (timing for _, timing in runs), key=lambda t: t.vsync, default=None
            )
            return Progress(
                properties["kind"],
                store.running,
                properties["simulated"],
                properties.get("note", ""),
                store.n_done,
                self._plan["protocol"][properties["kind"]]["blocks"]
                if self._plan
                else 0,
                store.stimuli(),
                [
                    (block, auc)
                    for block, state, auc in store.blocks()
                    if auc is not None and state == "done"
                ],
                timing.summary()
                + ", and nothing was shown" * any(headless for headless, _ in runs)
                if timing
                else "",
            )

    def recent(self, seconds: float, ending: float = 1.0) -> Floats:
        """Read the samples before a point, given as a share of the recording; none cross a gap."""
        recording = read_back(self.path / EEG_FILE, self.layout)
        stop = round(ending * recording.n_samples)
        start = max(
            [
                0,
                stop - round(seconds * self.layout.sfreq),
                *(at for at in recording.breaks if at < stop),
            ]
        )
        if start == stop:
            return np.zeros((0, len(self.layout.names)))
        return recording.read(start, stop, list(range(len(self.layout.names))))

    def electrodes(
        self, ending: float = 1.0
    ) -> tuple[list[Electrode], dict[str, bool]]:
        """Judge each electrode, and read the amplifier's flags; empty with too little EEG."""
        samples = self.recent(_QUALITY_SECONDS, ending)
        if len(samples) < self.layout.sfreq:
            return [], {}
        return assess_electrodes(samples, self.layout), amplifier_flags(
            samples, self.layout
        )

    def erps(
        self, stimuli: list[Stimulus], most_seconds: float = np.inf
    ) -> dict[str, tuple[int, Floats]]:
        """Average the epochs of each class, reading only what is new since the last call.

        Returns each class's count and ``(n_channels, n_times)``, against the median of
        the channels if there are many. With no labels, high scores form a class.
        """
        recording = read_back(self.path / EEG_FILE, self.layout)
        for shown in stimuli:
            if shown.sample is not None and shown.serial not in self._asked:
                self._asked.add(shown.serial)
                self._keep(self._epocher.add_onset(shown.serial, shown.sample))
        stop = int(
            min(recording.n_samples, self._n_read + most_seconds * self.layout.sfreq)
        )
        by_serial = {shown.serial: shown for shown in stimuli}
        size = round(_CHUNK_SECONDS * self.layout.sfreq)
        for _, samples, after_break in replace(recording, n_samples=stop).chunks(
            list(self.layout.eeg), size, self._n_read
        ):
            if after_break:
                self._epocher.restart()
            self._keep(self._epocher.push(samples))
            self._classify(by_serial)
        self._n_read = stop
        self._classify(by_serial)
        return {
            name: (count, self._sums[name] / count)
            for name, count in sorted(self._counts.items())
        }

    def best(self, count: int) -> list[tuple[str, float]]:
        """List the top of the ranking so far."""
        if not (self.path / RANKING_FILE).exists():
            return []
        return [
            (item, float(value))
            for _, item, value in read_first_rows(self.path / RANKING_FILE, count)
        ]

    def lines(self) -> list[str]:
        """Put all that the console shows in words."""
        progress, (electrodes, flags) = self.progress(), self.electrodes()
        lines = progress.lines()
        if electrodes:
            lines.append(
                " ".join(
                    [
                        "In the latest EEG,",
                        summarise_electrodes(electrodes),
                        *(f"{flag}." for flag in flags),
                    ]
                )
            )
        if progress.stimuli and (best := self.best(5)):
            lines.append(
                f"Best so far: {listing(f'{item} ({p:.2f})' for item, p in best)}."
            )
        return [*lines, progress.note] if progress.note else lines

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
            name = (
                HIGH_SCORE
                if shown.label is None and (shown.score.value or 0) > 1
                else NAMES[shown.label]
            )
            self._sums[name] = self._sums.get(name, 0) + data.clip(
                -_ERP_LIMIT, _ERP_LIMIT
            )
            self._counts[name] += 1


def erp_channel(names: tuple[str, ...]) -> int:
    """Choose the channel that shows the P3 best."""
    folded = [name.casefold() for name in names]
    return next(
        (folded.index(name) for name in ("pz", "cpz", "cz") if name in folded), 0
    )


def send_command(path: Path, command: str) -> None:
    """Ask a running sitting to pause, continue, repeat its latest block or stop."""
    check_choice("command", command, COMMANDS)
    with closing(SessionStore.open(path)) as store:
        if not store.running:
            raise InputError(
                f"{path} is not running. Carry on with `c3vision resume {path}`."
            )
        store.send_command(command)
