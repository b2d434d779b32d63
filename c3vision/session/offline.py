"""Training on recorded EEG, and scoring it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from c3vision import defaults
from c3vision.decoding.model import Model, Score
from c3vision.decoding.training import TrainingSet, epoch_settings
from c3vision.eeg.files import open_recording
from c3vision.eeg.recording import Event, Recording
from c3vision.session.scores import ScoreRow
from c3vision.session.store import EEG_FILE, SessionStore
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import PathLike


def train(
    recordings: PathLike | Sequence[PathLike],
    *,
    decoder: str = defaults.DECODER,
    target: Sequence[str] = ("target",),
    nontarget: Sequence[str] = ("nontarget",),
) -> Model:
    """Train a model on recordings or calibration sessions."""
    paths = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
    settings, training, block = epoch_settings(decoder), None, 0
    for path in map(Path, paths):
        recording = open_recording(path / EEG_FILE if path.is_dir() else path)
        training = training or TrainingSet(
            decoder, recording.layout.eeg_names, False, tuple(target), tuple(nontarget)
        )
        events = _labelled(recording, target, nontarget)
        onsets = [event.sample for event, _ in events]
        blocks = block + np.cumsum(
            np.diff(onsets, prepend=-np.inf) > settings.tmax * recording.layout.sfreq
        )
        block = blocks[-1]
        for batch in recording.epochs(onsets, training.ch_names, settings):
            for epoch in batch:
                if epoch.data is not None:
                    training.add(epoch.data, events[epoch.key][1], blocks[epoch.key])
    if training is None:
        raise InputError("There is nothing to train on. Give a recording.")
    return training.fit()


def replay(source: PathLike, model: Model | None = None) -> list[ScoreRow]:
    """Score a recording or a session."""
    path = Path(source)
    if path.is_dir():
        return _replay_session(path, model)
    if model is None:
        raise InputError(f"{path} is a recording and brings no model. Give --model.")
    recording = open_recording(path)
    events = _labelled(recording, model.target, model.nontarget)
    scores = dict(_scores(recording, [event.sample for event, _ in events], model))
    return [
        ScoreRow(
            event.sample / recording.layout.sfreq,
            event.item,
            int(label),
            scores[at].value,
            scores[at].reason,
        )
        for at, (event, label) in enumerate(events)
    ]


def _labelled(
    recording: Recording, target: Sequence[str], nontarget: Sequence[str]
) -> list[tuple[Event, bool]]:
    classes = dict.fromkeys(target, True) | dict.fromkeys(nontarget, False)
    names = [event.name.removeprefix("Stimulus/") for event in recording.events]
    events = [
        (e, classes[name])
        for e, name in zip(recording.events, names, strict=True)
        if name in classes
    ]
    if not events:
        raise InputError(
            f"{recording.layout.source} has no events named {listing(classes)}; it "
            f"has {listing(set(names))}. Give --target and --nontarget."
        )
    return events


def _scores(
    recording: Recording, onsets: list[int], model: Model
) -> Iterator[tuple[int, Score]]:
    for batch in recording.epochs(onsets, model.ch_names, model.settings):
        yield from zip((epoch.key for epoch in batch), model.score(batch), strict=True)


def _replay_session(path: Path, model: Model | None) -> list[ScoreRow]:
    """Score each stimulus with the given model, or with the one that scored it live."""
    with closing(SessionStore.open(path)) as store:
        stimuli = store.stimuli()
        load = cache(lambda name: model or Model.load(path / name))
        placed = [
            (at, shown.sample, load(shown.model))
            for at, shown in enumerate(stimuli)
            if shown.sample is not None and (model or shown.model)
        ]
        if placed:
            onsets, first = [sample for _, sample, _ in placed], placed[0][2]
            recording = open_recording(path / EEG_FILE)
            for batch in recording.epochs(onsets, first.ch_names, first.settings):
                for epoch in batch:
                    at, _, scorer = placed[epoch.key]
                    (score,) = scorer.score([epoch])
                    stimuli[at] = replace(
                        stimuli[at], score=score.value, reason=score.reason
                    )
        return store.score_rows(stimuli)
