"""From settled samples and placed onsets to published scores."""

import math
import secrets
from collections.abc import Callable

from c3vision import lsl
from c3vision.acquisition.messages import Onset, Report, Scored, Start
from c3vision.decoding.model import Model, Score
from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import Epoch, Epocher
from c3vision.utils.arrays import Floats

NO_MODEL = "no model yet"


class LiveScorer:
    """Scores each epoch as it completes, publishes the score on LSL, then reports it."""

    def __init__(
        self, start: Start, layout: Layout, report: Callable[[Report], None]
    ) -> None:
        self.model: Model | None = None
        self._report = report
        self._send_epochs = start.send_epochs
        self._picks = layout.pick(start.ch_names)
        self._epocher = Epocher(start.settings, layout.sfreq)
        self._stamps: dict[int, float] = {}
        self._outlet = lsl.irregular_outlet(
            lsl.SCORE_STREAM,
            "Scores",
            ["score", "serial"],
            "double64",
            f"c3vision-{secrets.token_hex(8)}",
        )

    def push(self, samples: Floats) -> None:
        """Take the next samples of every channel."""
        self._publish(self._epocher.push(samples[:, self._picks]))

    def restart(self) -> None:
        """Note a break in the EEG."""
        self._publish(self._epocher.restart())

    def finish(self) -> None:
        """Give up the epochs that are still waiting."""
        self._publish(self._epocher.finish())

    def add(self, onset: Onset, reason: str) -> None:
        """Take a stimulus; ``reason`` says why, if it has no sample."""
        self._stamps[onset.serial] = onset.stamp
        if onset.sample is None:
            self._publish([Epoch(onset.serial, None, reason)])
        else:
            self._publish(self._epocher.add_onset(onset.serial, onset.sample))

    def _publish(self, epochs: list[Epoch]) -> None:
        scores = (
            self.model.score(epochs)
            if self.model
            else [Score(None, e.reason or NO_MODEL) for e in epochs]
        )
        for epoch, score in zip(epochs, scores, strict=True):
            value = math.nan if score.value is None else score.value
            self._outlet.push_sample([value, epoch.key], self._stamps.pop(epoch.key))
            self._report(
                Scored(epoch.key, score, epoch.data if self._send_epochs else None)
            )
