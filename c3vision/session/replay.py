"""Scoring recorded EEG."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from c3vision.decoding.model import Model, Score
from c3vision.eeg.epochs import Epoch
from c3vision.eeg.events import Names
from c3vision.eeg.formats import ReadOptions
from c3vision.eeg.recording import Recording
from c3vision.session.recorded import Recorded, only_recorded, open_recorded
from c3vision.session.scores import ScoreRow
from c3vision.session.store import (
    DISCARDED,
    UNFINISHED,
    SessionStore,
    Stimulus,
    is_session,
)
from c3vision.utils.errors import InputError
from c3vision.utils.storage import PathLike, as_path
from c3vision.utils.threads import parallel_map


def replay(
    source: Recorded,
    model: Model | PathLike | None = None,
    *,
    target: Names = (),
    nontarget: Names = (),
    stimulus: Names = (),
    events: PathLike | None = None,
    options: ReadOptions | None = None,
) -> list[ScoreRow]:
    """Score recorded EEG exactly as a live sitting would.

    Parameters
    ----------
    source : path-like | mne.io.Raw
        An EEG file, a session, or EEG that has not been filtered.
    model : Model | path-like | None
        For a session, each stimulus is by default scored by the model that scored it live.
    target, nontarget : str | int | sequence of them
        The names of the events, if not those that the model remembers. The labels are
        copied to the rows, and play no part in the scores.
    stimulus : str | int | sequence of them
        The names of stimuli that have no label.
    events : path-like | None
        A table of events, in place of the recording's own.
    options : ReadOptions | None
        A trigger mask, an XDF stream or the unit of the table's onsets.

    Returns
    -------
    list of ScoreRow
        One for each stimulus, in order of onset.
    """
    source = only_recorded(source)
    scorer = None if model is None else Model.load(model)
    options = options or ReadOptions()
    if events is not None:
        options = replace(options, events=as_path(events))
    if isinstance(source, Path) and is_session(source) and not options.events:
        with closing(SessionStore.open(source)) as store:
            return store.score_rows(_rescored(store, store.stimuli(), scorer))
    recording = open_recorded(source, options)
    if scorer is None:
        raise InputError(f"{recording.layout.source} brings no model. Give --model.")
    classes = scorer.classes.renamed(target, nontarget, stimulus)
    # Among a recording's own events, one named "target" may be a cue beside the stimuli.
    by_names_alone = classes != scorer.classes or (
        not recording.table and any(map(classes.labels, recording.events))
    )
    stimuli = (classes if by_names_alone else classes.or_usual()).stimuli(
        recording.events, recording.events_source, or_items=not by_names_alone
    )
    scores = dict(
        score_onsets(recording, [(event.sample, scorer) for event, _ in stimuli])
    )
    return [
        ScoreRow.of(
            event.sample / recording.layout.sfreq, event.item, label, scores[at]
        )
        for at, (event, label) in enumerate(stimuli)
    ]


def recover_scores(store: SessionStore) -> None:
    """Score the stimuli that a crash left with EEG but no score."""
    unfinished = [shown for shown in store.stimuli() if shown.score == UNFINISHED]
    for shown in _rescored(store, unfinished, None):
        if shown.score != UNFINISHED:
            store.set_score(shown.serial, shown.score)
    store.write_scores()


def _rescored(
    store: SessionStore, stimuli: list[Stimulus], model: Model | None
) -> list[Stimulus]:
    """Score stimuli with the given model, or each with the one that was in use for it."""
    load = cache(lambda name: model or Model.load(store.path / name))
    placed = {
        at: (shown.sample, load(shown.model))
        for at, shown in enumerate(stimuli)
        if shown.sample is not None
        and (model or shown.model)
        and shown.score != DISCARDED
    }
    rows, rescored = list(placed), list(stimuli)
    for key, score in score_onsets(store.recording(), list(placed.values())):
        rescored[rows[key]] = replace(stimuli[rows[key]], score=score)
    return rescored


def score_onsets(
    recording: Recording, wanted: list[tuple[int, Model]]
) -> Iterator[tuple[int, Score]]:
    """Score each onset with its model. All the models want their epochs made alike."""
    if not wanted:
        return
    first = wanted[0][1]
    batches = recording.epochs(
        [sample for sample, _ in wanted], first.ch_names, first.settings
    )

    def score(batch: list[Epoch]) -> list[tuple[int, Score]]:
        scores = []
        for _, run in groupby(batch, lambda epoch: id(wanted[epoch.key][1])):
            epochs = list(run)
            scores += wanted[epochs[0].key][1].score(epochs)
        return [(epoch.key, score) for epoch, score in zip(batch, scores, strict=True)]

    for scored in parallel_map(score, batches):
        yield from scored
