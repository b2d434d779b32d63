"""One live sitting: showing blocks, and keeping the record of what comes back."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from c3vision.acquisition.messages import Expect, Flowing, Onset, Report, Scored
from c3vision.acquisition.process import last_reports
from c3vision.collection.store import Collection
from c3vision.decoding.model import Model, Score
from c3vision.lsl import Marker
from c3vision.presenter.messages import Block, Interrupt, Notice
from c3vision.presenter.pictures import prepare
from c3vision.session.protocol import Presentation
from c3vision.session.rig import Rig
from c3vision.session.store import SessionStore
from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.errors import RigError

#: An item, with its label if that is known.
Trial = tuple[str, bool | None]
LOST = Score(None, "its marker or its EEG never came")
_MARKER_PATIENCE = 5.0
_HEADLESS_PATIENCE = 30.0

logger = logging.getLogger(__name__)


class Sitting:
    """Drives a `Rig` whose acquisition has been started.

    Attributes
    ----------
    store : SessionStore
        The record.
    stopped : bool
        Whether the viewer or the operator has asked to stop.
    repeat : bool
        Whether the operator has asked for the latest block again.
    epochs : dict
        In a calibration, each stimulus's epoch by its serial number.
    """

    def __init__(
        self,
        store: SessionStore,
        rig: Rig,
        collection: Collection,
        shown: Presentation,
        tmax: float,
    ) -> None:
        self.store = store
        self.stopped = self.repeat = False
        self.epochs: dict[int, Floats] = {}
        self._rig, self._collection, self._shown = rig, collection, shown
        self._tail = tmax + 0.05
        self._model_name: str | None = None
        self._busy: Notice | Block | None = None
        self._flowing: bool | None = None
        self._paused = False
        self._scores: dict[int, Score] = {}
        self._n_missed_triggers = 0

    def say(self, note: str, level: int = logging.INFO) -> None:
        """Tell the operator, in the terminal and in the console."""
        logger.log(level, "%s", note)
        self.store.set_properties(note=note)

    def use(self, model: Model | None, name: str) -> None:
        """Score the coming blocks with a model, which is kept under a name for replay."""
        if model:
            model.save(self.store.path / name)
        self._rig.acquisition.send(model)
        self._model_name = name if model else None

    def notify(self, notice: Notice) -> None:
        """Put up a notice and return, so that the next block is prepared behind it."""
        self._send(notice)

    def wait(self) -> list[float]:
        """Wait until the presenter has done, and return the durations of its images."""
        if not self._busy:
            return []
        done = self._rig.wait_for_presenter(
            self._listen, lambda waiting: self.store.set_properties(needs_space=waiting)
        )
        self._busy = None
        self.stopped |= done.stopped
        return done.durations

    def pictures(
        self, items: Sequence[str], even_luminance: bool = False
    ) -> tuple[list[Pixels], int]:
        """Read items as they are shown, and give the grey that goes around them."""
        with ThreadPoolExecutor() as pool:
            images = pool.map(
                lambda item: self._collection.picture(item, self._shown.image_size),
                items,
            )
            return prepare(list(map(np.asarray, images)), even_luminance)

    def show(self, trials: Sequence[Trial], counts: bool = True) -> None:
        """Flash a block. After a pause or a loss of EEG, it goes on where it was."""
        pictures, background = self.pictures(
            [item for item, _ in trials], self._shown.even_luminance
        )
        self.wait()
        block, n_shown = None, 0
        while n_shown < len(trials):
            self._wait_until_ready()
            if self.stopped or self.repeat:
                break
            block = block or self.store.begin_block(len(trials))
            n_shown += self._flash(
                block, trials[n_shown:], pictures[n_shown:], background
            )
        if block and n_shown == len(trials):
            self.store.set_block(block, "done" if counts else "make-up")
        self.store.write_scores()

    def finish(self) -> None:
        """Stop the flashing, and take the recorder's last results."""
        self._rig.presenter.close()
        self._busy = None
        with suppress(RigError):  # A recorder that has died has been reported.
            for message in last_reports(self._rig.acquisition):
                self._take(message)

    def _flash(
        self,
        block: int,
        trials: Sequence[Trial],
        pictures: list[Pixels],
        background: int,
    ) -> int:
        serials = self.store.plan(block, trials, self._model_name)
        expected = {
            Marker(at, self._collection.token(item)): label
            for at, (item, label) in zip(serials, trials, strict=True)
        }
        self._scores, self._n_missed_triggers = {}, 0
        self._rig.acquisition.send(Expect(expected))
        self._send(Block(list(expected), pictures, background, self._tail))
        durations = self.wait()
        faults = (
            [""] * len(durations)
            if self._rig.display.headless
            else self._rig.timing.faults(durations)
        )
        self.store.set_shown(serials, durations, faults)
        self._wait_for_scores(set(serials[: len(durations)]))
        if self._n_missed_triggers:
            self.say(
                f"{self._n_missed_triggers} of {len(durations)} triggers did not "
                "arrive, and their LSL markers were used. Check the cable.",
                logging.WARNING,
            )
        return len(durations)

    def _send(self, command: Notice | Block) -> None:
        self.wait()
        self._rig.presenter.send(command)
        self._busy = command

    def _wait_for_scores(self, serials: set[int]) -> None:
        deadline = time.monotonic() + _MARKER_PATIENCE
        while not serials <= self._scores.keys() and time.monotonic() < deadline:
            self._listen()
            if not self._flowing:
                if self.stopped:
                    return  # The recorder settles them as it stops.
                self._wait_until_ready()
                deadline = time.monotonic() + _MARKER_PATIENCE
        for serial in serials - self._scores.keys():
            self.store.set_score(serial, LOST)

    def _wait_until_ready(self) -> None:
        """Hold the sitting while no EEG arrives, or the operator has paused it."""
        self._listen()
        while self._flowing is None or self._rig.acquisition.poll():
            self._listen()
        last_flowing = time.monotonic()
        while not self.stopped and (self._paused or not self._flowing):
            self.notify(
                Notice(
                    "Paused. Please wait."
                    if self._flowing
                    else "The EEG has stopped.\n\nPlease wait.",
                    0.3,
                )
            )
            self.wait()
            if self._flowing:
                last_flowing = time.monotonic()
            if (
                self._rig.display.headless
                and time.monotonic() - last_flowing > _HEADLESS_PATIENCE
            ):
                raise RigError(
                    f"No EEG has come for {_HEADLESS_PATIENCE:.0f} s. Check the "
                    "amplifier."
                )

    def _listen(self) -> None:
        if self._rig.acquisition.poll(0.02):
            self._take(self._rig.acquisition.receive())
        if self._rig.simulator and self._rig.simulator.poll():
            self._rig.simulator.receive()  # It has nothing more to say, unless it has died.
        for command in self.store.take_commands():
            self._obey(command)

    def _obey(self, command: str) -> None:
        self._paused = command == "pause" or (self._paused and command == "repeat")
        self.repeat |= command == "repeat" and bool(self.store.blocks())
        self.stopped |= command == "stop"
        if command == "stop" or (
            command != "continue" and isinstance(self._busy, Block)
        ):
            self._rig.presenter.send(Interrupt(stop=self.stopped))
        self.say(f"The operator asked to {command}.")

    def _take(self, message: Report) -> None:
        match message:
            case Flowing(flowing):
                if not flowing:
                    self.say(
                        "The EEG has stopped. Waiting for it to come back. If it "
                        "returns as a new stream, stop this sitting and resume it.",
                        logging.WARNING,
                    )
                    if isinstance(self._busy, Block):
                        self._rig.presenter.send(Interrupt())
                elif self._flowing is not None:
                    self.say("The EEG is back.")
                self._flowing = flowing
                self.store.set_properties(flowing=flowing)
            case Onset():
                self.store.set_sample(message.serial, message.sample)
                self._n_missed_triggers += message.trigger_missed
            case Scored(serial, score, data):
                self.store.set_score(serial, score)
                self._scores[serial] = score
                if data is not None:
                    self.epochs[serial] = data
