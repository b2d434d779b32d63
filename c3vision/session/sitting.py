"""One live sitting: its processes, and the record of what they report."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from c3vision.acquisition import process
from c3vision.acquisition.messages import (
    Expect,
    Flowing,
    Onset,
    OwnMarkers,
    Report,
    Scored,
    Source,
    Start,
    Stop,
)
from c3vision.collection.store import Collection
from c3vision.decoding.model import Model, Score
from c3vision.decoding.training import Recipe
from c3vision.lsl import Marker
from c3vision.presenter import stage
from c3vision.presenter.messages import Block, Display, Done, Interrupt, Notice, Timing
from c3vision.presenter.pictures import prepare
from c3vision.session.protocol import Protocol
from c3vision.session.store import EEG_FILE, SessionStore, Stimulus
from c3vision.simulation import amplifier
from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.errors import RigError
from c3vision.utils.processes import Child
from c3vision.utils.storage import check_new_folder

INSTRUCTION = "Keep your eyes on the centre, and count them silently."
_MARKER_PATIENCE = 5.0
_HEADLESS_PATIENCE = 30.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rig:
    """Where a sitting runs.

    Attributes
    ----------
    protocol : Protocol
        The settings.
    stream : str | None
        The EEG stream's name or source id; by default the only one.
    simulation : Simulation | None
        A simulated viewer to start, in place of a stream.
    headless : bool
        Keep time and send markers, but show nothing and wait for no key.
    """

    protocol: Protocol = field(default_factory=Protocol)
    stream: str | None = None
    simulation: amplifier.Simulation | None = None
    headless: bool = False


@contextmanager
def open_sitting(
    out: Path, collection: Collection, rig: Rig, decoding: Model | Recipe
) -> Iterator["Sitting"]:
    """Start the processes, and stop them in order whatever happens.

    ``decoding`` is the model to search with, or what a calibration is to train.
    The folder is made only once the stream and the screen have passed their checks.
    """
    check_new_folder(out)
    collection.check_sources()
    if not rig.headless and not stage.has_screen():
        raise RigError(
            "There is no screen to present on. Run on one, or rehearse with --headless."
        )
    model = decoding if isinstance(decoding, Model) else None
    settings = decoding.settings
    shown = rig.protocol.presentation
    source_id = f"c3vision-{secrets.token_hex(8)}"
    with ExitStack() as stack:

        def start(name: str, serve: Callable[..., None], *args: object) -> Child:
            return stack.enter_context(closing(Child(name, serve, *args)))

        recorder = start("recorder", process.serve)
        simulator = rig.simulation and start(
            "simulator", amplifier.serve, rig.simulation, source_id
        )
        recorder.send(simulator.receive() if simulator else rig.stream)
        source: Source = recorder.receive()
        layout, simulated = source.layout, source.simulated
        ch_names = (
            decoding.ch_names
            if isinstance(decoding, Model)
            else decoding.channels(layout)
        )
        layout.pick(ch_names)
        display = Display(
            shown.rate,
            shown.fixation,
            shown.image_size,
            shown.screen,
            shown.fullscreen,
            rig.headless,
        )
        presenter = start("presenter", stage.serve, display, source_id)
        timing: Timing = presenter.receive()
        if simulator:
            simulator.receive()
        logger.info(
            "%s: %d EEG channels at %g Hz%s. %.4g images a second%s.",
            layout.source,
            len(layout.eeg),
            layout.sfreq,
            ", simulated" * simulated,
            timing.rate,
            "" if timing.vsync else ", timed by software and not locked to a screen",
        )
        store = SessionStore.create(
            out,
            "search" if model else "calibration",
            source,
            ch_names,
            collection=str(collection.path),
            protocol=rig.protocol.model_dump(),
            timing=asdict(timing),
            headless=rig.headless,
        )
        stack.callback(store.close)
        recorder.send(
            Start(
                out / EEG_FILE,
                OwnMarkers(source_id),
                ch_names,
                settings,
                send_epochs=not model,
            )
        )
        sitting = Sitting(store, collection, rig, presenter, recorder, settings.tmax)
        stack.callback(sitting.finish)
        yield sitting


class Sitting:
    """Shows notices and blocks, and stores what comes back. Made by `open_sitting`.

    Attributes
    ----------
    store : SessionStore
        The record.
    stopped : bool
        Whether the viewer has pressed Esc.
    epochs : dict
        In a calibration, the epochs of the last block, by serial number.
    """

    def __init__(
        self,
        store: SessionStore,
        collection: Collection,
        rig: Rig,
        presenter: Child,
        recorder: Child,
        tmax: float,
    ) -> None:
        self.store = store
        self.stopped = False
        self.epochs: dict[int, Floats] = {}
        self._collection, self._rig = collection, rig
        self._presenter, self._recorder = presenter, recorder
        self._tail = tmax + 0.05
        self._model_name: str | None = None
        self._busy = False
        self._flowing: bool | None = None
        self._scored: set[int] = set()

    def use(self, model: Model, name: str) -> None:
        """Score the coming blocks with a model, which is kept under a name for replay."""
        model.save(self.store.path / name)
        self._recorder.send(model)
        self._model_name = name

    def notify(self, notice: Notice) -> None:
        """Put up a notice and return, so that the next block is prepared behind it."""
        self.wait()
        self._presenter.send(notice)
        self._busy = True

    def wait(self) -> list[float]:
        """Wait until the presenter has done, and return the durations of its images."""
        if not self._busy:
            return []
        while not self._presenter.poll():
            self._listen()
        done: Done = self._presenter.receive()
        self._busy, self.stopped = False, done.stopped
        return done.durations

    def pictures(self, items: Sequence[str]) -> list[Pixels]:
        """Read items at the size at which they are shown."""
        size = self._rig.protocol.presentation.image_size
        with ThreadPoolExecutor() as pool:
            return list(
                pool.map(
                    lambda item: np.asarray(self._collection.picture(item, size)), items
                )
            )

    def show(
        self, items: Sequence[str], labels: Sequence[bool] | None = None
    ) -> list[Stimulus]:
        """Flash a block, and return those of its images that were shown, scored."""
        pictures, background = prepare(
            self.pictures(items), self._rig.protocol.presentation.even_luminance
        )
        self.wait()
        self._wait_for_eeg()
        if self.stopped:
            return []
        known: Sequence[bool | None] = labels or [None] * len(items)
        block, serials = self.store.plan_block(items, known, self._model_name)
        markers = [
            Marker(at, self._collection.token(item))
            for at, item in zip(serials, items, strict=True)
        ]
        self.epochs.clear()
        self._recorder.send(Expect(dict(zip(markers, known, strict=True))))
        self._presenter.send(Block(markers, pictures, background, self._tail))
        self._busy = True
        durations = self.wait()
        self.store.set_durations(serials, durations)
        self._wait_for_scores(set(serials[: len(durations)]))
        self.store.write_scores()
        return self.store.stimuli(block)

    def finish(self) -> None:
        """Stop the flashing, take the recorder's last results and write scores.csv."""
        self._presenter.close()
        self._busy = False
        try:
            with suppress(RigError):  # A recorder that has died has been reported.
                self._recorder.send(Stop())
                while not isinstance(message := self._recorder.receive(), Stop):
                    self._take(message)
        finally:
            self.store.write_scores()

    def _wait_for_scores(self, serials: set[int]) -> None:
        deadline = time.monotonic() + _MARKER_PATIENCE
        while not serials <= self._scored and time.monotonic() < deadline:
            self._listen()
            if self._wait_for_eeg():
                deadline = time.monotonic() + _MARKER_PATIENCE
        for serial in serials - self._scored:
            self.store.set_score(
                serial, Score(None, "its marker or its EEG never came")
            )

    def _wait_for_eeg(self) -> bool:
        """Hold the sitting while no EEG arrives, and tell whether that was needed."""
        while self._flowing is None or self._recorder.poll():
            self._listen()
        if self._flowing or self.stopped:
            return False
        logger.warning(
            "The EEG has stopped. Waiting for it to come back; Esc ends the sitting."
        )
        deadline = time.monotonic() + _HEADLESS_PATIENCE
        while not (self._flowing or self.stopped):
            self.notify(
                Notice("The EEG has stopped.\n\nWaiting for it to come back.", 0.5)
            )
            self.wait()
            if self._rig.headless and time.monotonic() > deadline:
                raise RigError(
                    f"No EEG has come for {_HEADLESS_PATIENCE:.0f} s. Check the "
                    f"amplifier; what was recorded is kept in {self.store.path}."
                )
        return True

    def _listen(self) -> None:
        if self._recorder.poll(0.02):
            self._take(self._recorder.receive())

    def _take(self, message: Report) -> None:
        match message:
            case Flowing(flowing):
                self._flowing = flowing
                if self._busy and not flowing:
                    self._presenter.send(Interrupt())
            case Onset(serial=serial, sample=int(sample)):
                self.store.set_sample(serial, sample)
            case Scored(serial, score, data):
                self.store.set_score(serial, score)
                self._scored.add(serial)
                if data is not None:
                    self.epochs[serial] = data
