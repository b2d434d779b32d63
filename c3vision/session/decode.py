"""Scoring the markers of a lab's own experiment, live."""

import logging
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from c3vision import lsl
from c3vision.acquisition import process
from c3vision.acquisition.messages import (
    Flowing,
    ForeignMarkers,
    Found,
    Onset,
    Report,
    Scored,
    Start,
)
from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.eeg.sources import SourceSpec
from c3vision.session.store import EEG_FILE, SessionStore
from c3vision.utils.processes import Child
from c3vision.utils.storage import check_new_folder

logger = logging.getLogger(__name__)


def decode(
    model: Model,
    *,
    source: SourceSpec,
    markers: str | None = None,
    stimuli: tuple[str, ...] = (),
    out: Path | None = None,
    seconds: float | None = None,
) -> None:
    """Publish a score on LSL for each marker, until Ctrl+C.

    Parameters
    ----------
    model : Model
        The viewer's calibration.
    source : SourceSpec
        The EEG.
    markers : str | None
        A marker stream's name or source id, or a trigger channel's name. By default,
        the only stream of type Markers.
    stimuli : tuple of str
        Score only these markers, and those that the model knows. By default, all.
    out : Path | None
        A session's folder, to record the EEG and the scores in.
    seconds : float | None
        Stop after this long.
    """
    if out:
        check_new_folder(out)
    with ExitStack() as stack:
        acquisition = stack.enter_context(closing(Child("recorder", process.serve)))
        acquisition.send(source)
        found: Found = acquisition.receive()
        found.layout.pick(model.ch_names)
        store = None
        if out:
            SessionStore.make_folder(out)
            store = SessionStore.create(out, "decode", found, model.ch_names)
            stack.callback(store.close)
            stack.enter_context(store.recording_into())
            model.save(out / MODEL_FILE)
        wanted = ForeignMarkers(
            markers, replace(model.classes, unlabelled=stimuli), bool(stimuli)
        )
        acquisition.send(
            Start(out and out / EEG_FILE, wanted, model.ch_names, model.settings)
        )
        acquisition.send(model)
        _take(acquisition.receive(), store)
        began = time.monotonic()
        try:
            while seconds is None or time.monotonic() - began < seconds:
                if acquisition.poll(0.1):
                    _take(acquisition.receive(), store)
                if store and "stop" in store.take_commands():
                    break
        except KeyboardInterrupt:
            logger.info("Stopping.")
        for report in process.last_reports(acquisition):
            _take(report, store)


def _take(report: Report, store: SessionStore | None) -> None:
    match report:
        case Flowing(True):
            logger.info(
                "Decoding. The scores are on the LSL stream %r; Ctrl+C stops.",
                lsl.SCORE_STREAM,
            )
        case Flowing(False):
            logger.warning("No EEG is arriving. Waiting for it.")
        case Onset() if store:
            store.add_stimulus(report, MODEL_FILE)
        case Scored(serial, score) if store:
            store.set_score(serial, score)
