"""The process that records EEG and scores each image as its epoch completes.

One thread pulls, writes to disk and places markers. It hands its work on through a
queue, so recording never waits for decoding, nor for the session that reads the pipe.
"""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from c3vision import lsl
from c3vision.decoding.model import Model, Score
from c3vision.eeg.clock import SampleClock
from c3vision.eeg.epochs import GAP, NO_EEG, Epoch, Epocher, EpochSettings
from c3vision.eeg.recorder import Recorder
from c3vision.eeg.stream import EEGStream
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import RigError
from c3vision.utils.processes import Pipe

NO_MODEL = "no model yet"
_SILENCE_SECONDS = 1.5
_SYNC_SECONDS = 1.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Start:
    """Record to ``header``, and take markers from the presenter with that source id."""

    header: Path
    presenter: str
    ch_names: tuple[str, ...]
    settings: EpochSettings
    send_epochs: bool


@dataclass(frozen=True)
class Expect:
    """The markers of the next block, each with its name in the recording."""

    names: dict[lsl.Marker, str]


@dataclass(frozen=True)
class Stop:
    """Finish what is under way, and send this back."""


@dataclass(frozen=True)
class Flowing:
    """Whether EEG is arriving. Sent at the start and on each change."""

    flowing: bool


@dataclass(frozen=True)
class Placed:
    """Where an image's marker lies in the recording."""

    serial: int
    sample: int


@dataclass(frozen=True)
class Scored:
    """The outcome for one image, with its epoch if the session is calibrating."""

    serial: int
    score: Score
    data: Floats | None


def serve(pipe: Pipe) -> None:
    """Open the stream that the pipe names, describe it, then record and decode."""
    stream = EEGStream(pipe.recv())
    pipe.send((stream.layout, stream.simulated))
    start: Start = pipe.recv()
    with (
        threadpool_limits(1),  # Spinning BLAS threads would starve the presenter.
        closing(Recorder(start.header, stream.layout)) as recorder,
    ):
        decoder = _Decoder(pipe, start, stream)
        _Recording(stream, recorder, start.presenter, decoder).run(pipe)
    pipe.send(Stop())


class _Decoder:
    """Turns settled samples and placed markers into published scores."""

    def __init__(self, pipe: Pipe, start: Start, stream: EEGStream) -> None:
        self.model: Model | None = None
        self._pipe = pipe
        self._send_epochs = start.send_epochs
        self._picks = stream.layout.pick(start.ch_names)
        self._epocher = Epocher(start.settings, stream.layout.sfreq)
        self._stamps: dict[int, float] = {}
        self._outlet = lsl.irregular_outlet(
            lsl.SCORE_STREAM,
            "Scores",
            ["serial", "score"],
            "double64",
            f"{start.presenter}-scores",
        )

    def push(self, samples: Floats) -> None:
        self._publish(self._epocher.push(samples[:, self._picks]))

    def restart(self) -> None:
        self._publish(self._epocher.restart())

    def finish(self) -> None:
        self._publish(self._epocher.finish())

    def add_onset(self, serial: int, stamp: float, sample: int) -> None:
        self._stamps[serial] = stamp
        self._pipe.send(Placed(serial, sample))
        self._publish(self._epocher.add_onset(serial, sample))

    def give_up(self, serial: int, stamp: float, reason: str) -> None:
        self._stamps[serial] = stamp
        self._publish([Epoch(serial, None, reason)])

    def _publish(self, epochs: list[Epoch]) -> None:
        for epoch in epochs:
            (score,) = (
                self.model.score([epoch])
                if self.model
                else [Score(None, epoch.reason or NO_MODEL)]
            )
            value = math.nan if score.value is None else score.value
            self._outlet.push_sample([epoch.key, value], self._stamps.pop(epoch.key))
            self._pipe.send(
                Scored(epoch.key, score, epoch.data if self._send_epochs else None)
            )


class _Recording:
    """Records on threads of its own, and queues the decoder's work for the caller's."""

    def __init__(
        self, stream: EEGStream, recorder: Recorder, presenter: str, decoder: _Decoder
    ) -> None:
        found = lsl.library().resolve_byprop("source_id", presenter, timeout=10)
        if not found:
            raise RigError(
                "The presenter's markers cannot be found over LSL. Let c3vision "
                "through the firewall, and close other LSL programs if there are many."
            )
        self._markers = lsl.open_inlet(found[0])
        self._stream, self._recorder, self._decoder = stream, recorder, decoder
        self._clock = SampleClock(stream.layout.sfreq)
        self._expected: dict[lsl.Marker, str] = {}
        self._unplaced: deque[tuple[int, str, float]] = deque()
        self._unsettled: Floats = np.empty((0, len(stream.layout.names)), np.float32)
        self._n_passed = 0
        self._work: queue.SimpleQueue[Callable[[], None] | Flowing | Exception] = (
            queue.SimpleQueue()
        )
        self._stopping = threading.Event()

    def run(self, pipe: Pipe) -> None:
        """Record and decode until told to stop."""
        threads = [
            threading.Thread(target=self._guard, args=[job])
            for job in (self._record, self._sync)
        ]
        for thread in threads:
            thread.start()
        try:
            while self._obey(pipe):
                with suppress(queue.Empty):
                    self._do(self._work.get(timeout=_POLL_SECONDS), pipe)
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()
        while not self._work.empty():
            self._do(self._work.get(), pipe)

    def _obey(self, pipe: Pipe) -> bool:
        while pipe.poll():
            match pipe.recv():
                case Expect(names):
                    self._expected.update(names)
                case Model() as model:
                    self._decoder.model = model
                case Stop():
                    return False
        return True

    def _do(self, work: Callable[[], None] | Flowing | Exception, pipe: Pipe) -> None:
        if isinstance(work, Exception):
            raise work
        if isinstance(work, Flowing):
            pipe.send(work)
        else:
            work()

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # Raised again on the thread that can report it.
            self._work.put(error)

    def _sync(self) -> None:
        while not self._stopping.wait(_SYNC_SECONDS):
            self._recorder.sync()

    def _record(self) -> None:
        self._stream.skip_backlog()
        flowing, last_arrival = None, time.monotonic()
        while not self._stopping.is_set():
            samples, stamps = self._stream.pull(_POLL_SECONDS)
            if len(stamps):
                last_arrival = time.monotonic()
                self._recorder.append(samples)
                self._unsettled = np.concatenate([self._unsettled, samples])
                if (began := self._clock.push(stamps)) is not None:
                    self._break_at(began)
                self._pass_on(self._clock.n_settled)
            self._place_markers()
            silent = time.monotonic() - last_arrival > _SILENCE_SECONDS
            if (len(stamps) or silent) and flowing != (not silent):
                flowing = not silent
                self._work.put(Flowing(flowing))
        if len(
            self._unsettled
        ):  # Still in doubt, so replay must not trust them either.
            self._break_at(self._clock.n_settled)
        for serial, _, stamp in self._unplaced:
            self._work.put(partial(self._decoder.give_up, serial, stamp, NO_EEG))
        self._work.put(self._decoder.finish)

    def _pass_on(self, stop: int) -> None:
        if count := stop - self._n_passed:
            self._work.put(partial(self._decoder.push, self._unsettled[:count]))
            self._unsettled, self._n_passed = self._unsettled[count:], stop

    def _break_at(self, sample: int) -> None:
        self._recorder.begin_segment(sample)
        self._pass_on(sample)
        self._work.put(self._decoder.restart)

    def _place_markers(self) -> None:
        texts, stamps = self._markers.pull_chunk(0.0, 16)
        for (text,), stamp in zip(texts, stamps, strict=True):
            if (marker := lsl.Marker.parse(text)) and (
                name := self._expected.pop(marker, None)
            ):
                self._unplaced.append((marker.serial, name, stamp))
        while self._unplaced and self._clock.covers(self._unplaced[0][2]):
            serial, name, stamp = self._unplaced.popleft()
            if (sample := self._clock.sample_at(stamp)) is None:
                self._work.put(partial(self._decoder.give_up, serial, stamp, GAP))
            else:
                self._recorder.mark(sample, name)
                self._work.put(partial(self._decoder.add_onset, serial, stamp, sample))
