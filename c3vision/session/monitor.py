"""The state of a session, running or over, read from its folder alone.

Watching thus cannot disturb a sitting, and nobody's EEG is published a second time.
"""

import math
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from c3vision.decoding.model import SPOILED
from c3vision.eeg.quality import (
    Electrode,
    amplifier_flags,
    assess_electrodes,
    summarise_electrodes,
)
from c3vision.eeg.recorder import read_back
from c3vision.presenter.messages import Timing
from c3vision.session.scores import RANKING_FILE
from c3vision.session.store import (
    EEG_FILE,
    UNFINISHED,
    SessionStore,
    Stimulus,
)
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.tables import read_first_rows

if TYPE_CHECKING:
    from c3vision.collection.store import Collection

_QUALITY_SECONDS = 2.0
_NO_EEG, _FINISHED = "waiting for EEG", "finished"


@dataclass(frozen=True)
class Progress:
    """How far a sitting has come."""

    kind: str
    running: bool
    #: What it waits for, or how it ended.
    state: str
    simulated: bool
    note: str
    n_done: int
    n_blocks: int
    stimuli: list[Stimulus]
    aucs: list[float]
    timing: str

    @property
    def has_lost_eeg(self) -> bool:
        """Whether it runs, and no EEG arrives."""
        return self.state == _NO_EEG

    def lines(self) -> list[str]:
        """Put it in words."""
        faults = Counter(shown.timing for shown in self.stimuli)
        n_scored = sum(shown.score.value is not None for shown in self.stimuli)
        n_spoiled = sum(shown.score.reason == SPOILED for shown in self.stimuli)
        state = (
            f"{self.kind.capitalize()}, simulated"
            if self.simulated
            else self.kind.capitalize()
        )
        state += f": {self.state}"
        if self.n_blocks:
            state += f", {self.n_done} of at most {self.n_blocks} blocks done"
        lines = [
            f"{state}.",
            f"{len(self.stimuli)} images shown, {n_scored} scored, {n_spoiled} "
            "spoiled by artefacts.",
        ]
        if self.timing:
            lines.append(
                f"{self.timing}. Images hit by dropped frames: {faults['late']} late, "
                f"{faults['short']} short."
            )
        if self.aucs and math.isfinite(self.aucs[-1]) and self.state != _FINISHED:
            lines.append(f"Cross-validated AUC so far: {self.aucs[-1]:.3f}.")
        return lines


class Monitor:
    """Reads a session's folder.

    Attributes
    ----------
    layout : Layout
        The recorded channels.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._final: list[Stimulus] = []
        with closing(SessionStore.open(path)) as store:
            self.layout, self._plan = store.layout, store.properties.get("plan")

    @cached_property
    def collection(self) -> "Collection | None":
        """The images, if they are still where they were."""
        from c3vision.collection.store import Collection
        from c3vision.session.plan import Plan

        with suppress(InputError):
            if self._plan:
                return Collection(
                    Plan.model_validate(self._plan).within(self.path).collection
                )
        return None

    def progress(self) -> Progress:
        """Read the record."""
        with closing(SessionStore.open(self.path)) as store:
            properties = store.properties
            kind, running = properties["kind"], store.running
            return Progress(
                kind=kind,
                running=running,
                state=_state(properties, running),
                simulated=properties["simulated"],
                note=properties.get("note", ""),
                n_done=store.n_done,
                n_blocks=self._plan["protocol"][kind]["blocks"] if self._plan else 0,
                stimuli=self._stimuli(store),
                aucs=store.aucs(),
                timing=_timing(properties.get("runs", [])),
            )

    def _stimuli(self, store: SessionStore) -> list[Stimulus]:
        """Read again only what may have changed: the latest block, and what lacks a score."""
        latest = max((block for block, _, _ in store.blocks()), default=math.inf)
        fresh = store.stimuli(after=self._final[-1].serial if self._final else -1)
        stimuli = self._final + fresh
        self._final += takewhile(
            lambda s: s.block < latest and s.score != UNFINISHED, fresh
        )
        return stimuli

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
        if electrodes and not progress.has_lost_eeg:
            states = "".join(f" {flag}." for flag in flags)
            lines.append(
                f"In the latest EEG, {summarise_electrodes(electrodes)}{states}"
            )
        if progress.stimuli and (best := self.best(5)):
            lines.append(
                f"Best so far: {listing(f'{item} ({p:.2f})' for item, p in best)}."
            )
        return [*lines, progress.note] if progress.note else lines


def _state(properties: dict[str, Any], running: bool) -> str:
    if running and not properties.get("flowing", True):
        return _NO_EEG
    if running:
        return (
            "waiting for the viewer to press Space"
            if properties.get("needs_space")
            else "running"
        )
    if properties.get("finished") or "plan" not in properties:
        return _FINISHED
    return "stopped (`c3vision resume` carries on)"


def _timing(runs: list[dict[str, Any]]) -> str:
    if not runs:
        return ""
    # One run with no vsync is enough to spoil the claim for the whole session.
    worst = min(runs, key=lambda run: run["vsync"])
    text = Timing(
        worst["refresh_rate"], worst["vsync"], worst["frames_per_image"]
    ).summary()
    headless = [run["headless"] for run in runs]
    if any(headless):
        text += (
            ", and nothing was shown" if all(headless) else ", and a part was not shown"
        )
    return text
