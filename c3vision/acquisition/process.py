"""The acquisition process.

One thread pulls, writes to disk and places markers. It hands its work on through a
queue, so recording never waits for decoding, nor for the session that reads the pipe.
"""

import gc
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from c3vision.acquisition.messages import (
    Expect,
    Flowing,
    Found,
    Onset,
    Report,
    Start,
    Stop,
)
from c3vision.acquisition.onsets import Onsets
from c3vision.acquisition.scoring import LiveScorer
from c3vision.decoding.model import Model
from c3vision.eeg.clock import SampleClock
from c3vision.eeg.epochs import GAP, NO_EEG
from c3vision.eeg.events import NAMES
from c3vision.eeg.recorder import Recorder
from c3vision.eeg.sources import Source, open_source
from c3vision.utils.arrays import Floats
from c3vision.utils.processes import Child, Pipe

_SILENCE_SECONDS = 1.5
_SYNC_SECONDS = 0.5
_POLL_SECONDS = 0.05


def serve(pipe: Pipe) -> None:
    """Open the stream that the pipe names, describe it, then record and decode."""
    stream = open_source(pipe.recv())
    pipe.send(Found(stream.layout, stream.simulated))
    start: Start = pipe.recv()
    scorer = LiveScorer(start, stream.layout, pipe.send)
    onsets = Onsets(start.markers, stream.layout)
    gc.freeze()  # Or a collection of all that was imported delays a score now and then.
    with (
        threadpool_limits(1),  # Spinning BLAS threads would starve the presenter.
        closing(Recorder(start.header, stream.layout))
        if start.header
        else nullcontext() as recorder,
    ):
        _Acquisition(pipe, stream, onsets, recorder, scorer).run()
    pipe.send(Stop())


def last_reports(acquisition: Child) -> Iterator[Report]:
    """From the session's side: stop the process, and yield what it still has to say."""
    acquisition.send(Stop())
    while not isinstance(report := acquisition.receive(), Stop):
        yield report


class _Acquisition:
    def __init__(
        self,
        pipe: Pipe,
        stream: Source,
        onsets: Onsets,
        recorder: Recorder | None,
        scorer: LiveScorer,
    ) -> None:
        self._pipe, self._stream, self._onsets = pipe, stream, onsets
        self._recorder, self._scorer = recorder, scorer
        self._clock = SampleClock(stream.layout.sfreq)
        self._unsettled: Floats = np.empty((0, len(stream.layout.names)), np.float32)
        self._n_passed = 0
        self._work: queue.SimpleQueue[Callable[[], None] | Exception] = (
            queue.SimpleQueue()
        )
        self._stopping = threading.Event()

    def run(self) -> None:
        """Record on other threads, and decode on this one, until told to stop."""
        threads = [
            threading.Thread(target=self._guard, args=[job])
            for job in (self._record, self._sync)
        ]
        for thread in threads:
            thread.start()
        try:
            while self._obey():
                with suppress(queue.Empty):
                    self._do(self._work.get(timeout=_POLL_SECONDS))
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()
        while not self._work.empty():
            self._do(self._work.get())

    def _obey(self) -> bool:
        while self._pipe.poll():
            match self._pipe.recv():
                case Expect(labels):
                    self._onsets.expected.update(labels)
                case Model() | None as model:
                    self._scorer.model = model
                case Stop():
                    return False
        return True

    def _do(self, work: Callable[[], None] | Exception) -> None:
        if isinstance(work, Exception):
            raise work
        work()

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # Raised again on the thread that can report it.
            self._work.put(error)

    def _sync(self) -> None:
        while self._recorder and not self._stopping.wait(_SYNC_SECONDS):
            self._recorder.sync()

    def _record(self) -> None:
        self._stream.skip_backlog()
        flowing, last_arrival = None, time.monotonic()
        while not self._stopping.is_set():
            samples, stamps = self._stream.pull(_POLL_SECONDS)
            if len(stamps):
                last_arrival = time.monotonic()
                self._take(samples, stamps)
            self._onsets.hear(samples, stamps)
            for onset in self._onsets.place(self._clock):
                self._pass_on_onset(onset, GAP)
            silent = time.monotonic() - last_arrival > _SILENCE_SECONDS
            if (len(stamps) or silent) and flowing != (not silent):
                flowing = not silent
                self._work.put(partial(self._pipe.send, Flowing(flowing)))
        # Still in doubt, so replay must not trust them either.
        if len(self._unsettled):
            self._break_at(self._clock.n_settled)
        for onset in self._onsets.waiting:
            self._pass_on_onset(onset, NO_EEG)
        self._work.put(self._scorer.finish)

    def _take(self, samples: Floats, stamps: Floats) -> None:
        if self._recorder:
            self._recorder.append(samples)
        self._unsettled = np.concatenate([self._unsettled, samples])
        if (began := self._clock.push(stamps)) is not None:
            self._break_at(began)
        self._pass_on(self._clock.n_settled)

    def _pass_on(self, stop: int) -> None:
        if count := stop - self._n_passed:
            self._work.put(partial(self._scorer.push, self._unsettled[:count]))
            self._unsettled, self._n_passed = self._unsettled[count:], stop

    def _break_at(self, sample: int) -> None:
        if self._recorder:
            self._recorder.begin_segment(sample)
        self._pass_on(sample)
        self._work.put(self._scorer.restart)

    def _pass_on_onset(self, onset: Onset, reason_if_unplaced: str) -> None:
        stored = onset
        if self._recorder and onset.sample is not None:
            self._recorder.mark(onset.sample, NAMES[onset.label])
            stored = replace(onset, sample=self._recorder.in_file(onset.sample))
        self._work.put(partial(self._pipe.send, stored))
        self._work.put(partial(self._scorer.add, onset, reason_if_unplaced))
