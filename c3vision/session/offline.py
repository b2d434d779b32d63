"""Training on recorded EEG, and scoring it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from c3vision import defaults
from c3vision.decoding.model import Model, Score
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.eeg.epochs import Epoch
from c3vision.eeg.events import Classes
from c3vision.eeg.formats import ReadOptions
from c3vision.eeg.recording import Recording
from c3vision.session.recorded import (
    Recorded,
    list_recorded,
    only_recorded,
    open_recorded,
)
from c3vision.session.scores import ScoreRow
from c3vision.session.store import (
    DISCARDED,
    UNFINISHED,
    SessionStore,
    Stimulus,
    is_session,
)
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import PathLike, as_path, as_paths
from c3vision.utils.threads import parallel_map

logger = logging.getLogger(__name__)

Names = str | int | Sequence[str | int]


def train(
    recordings: "Recorded | Sequence[Recorded]",
    *,
    decoder: str = defaults.DECODER,
    target: Names = (),
    nontarget: Names = (),
    events: PathLike | Sequence[PathLike] = (),
    start_from: Model | PathLike | None = None,
    options: ReadOptions | None = None,
) -> Model:
    """Train a model, and cross-validate it by block.

    Parameters
    ----------
    recordings : path-like | mne.io.Raw | sequence of them
        EEG files, calibration sessions or one person's BIDS folders, in order of time.
    decoder : str
        ``extended``, ``hdca`` or ``sliding``.
    target, nontarget : str | int | sequence of them
        The names or codes of each class's events, if not ``target`` and ``nontarget``.
    events : path-like | sequence of path-like
        A table of events for each recording, in place of its own.
    start_from : Model | path-like | None
        The same person's earlier model, so that a brief calibration is enough.
    options : ReadOptions | None
        A trigger mask, an XDF stream or the unit of the tables' onsets.
    """
    sources = list_recorded(recordings)
    tables: Sequence[Path | None] = as_paths(events) or [None] * len(sources)
    if not sources or len(tables) != len(sources):
        raise InputError(
            f"There are {len(sources)} recordings and {len(as_paths(events))} tables "
            "of events. Give recordings, with --events once for each or not at all."
        )
    distinct = {s.resolve() if isinstance(s, Path) else id(s) for s in sources}
    if len(distinct) < len(sources):
        raise InputError(
            "A recording is given twice, which would flatter the AUC. Give each once."
        )
    recipe = Recipe(decoder, _model(start_from))
    classes = _named(
        recipe.start_from.classes if recipe.start_from else Classes(), target, nontarget
    )
    opened = [
        open_recorded(source, replace(options or ReadOptions(), events=table))
        for source, table in zip(sources, tables, strict=True)
    ]
    classes.require_both(
        [event for one in opened for event in one.events],
        listing((one.layout.source for one in opened), 2),
    )
    training = TrainingSet(
        recipe,
        recipe.channels(opened[0].layout),
        classes,
        any(r.simulated for r in opened),
    )
    for recording in opened:
        found = classes.stimuli(recording.events, recording.layout.source)
        _gather(
            training,
            recording,
            [(e.sample, label) for e, label in found if label is not None],
        )
    if 2 * sum(training.labels) > len(training.labels):
        logger.warning(
            "Most stimuli are targets. Check that --target and --nontarget are not "
            "swapped."
        )
    return training.fit()


def _gather(
    training: TrainingSet, recording: Recording, stimuli: list[tuple[int, bool]]
) -> None:
    """Add a recording's epochs. A block ends wherever epochs do not overlap."""
    settings, onsets = training.recipe.settings, [sample for sample, _ in stimuli]
    apart = (
        np.diff(onsets, prepend=-np.inf)
        > (settings.tmax - settings.tmin) * recording.layout.sfreq
    )
    training.intervals += (np.diff(onsets) / recording.layout.sfreq).tolist()
    blocks = max(training.blocks, default=0) + np.cumsum(apart)
    for batch in recording.epochs(onsets, training.ch_names, settings):
        for epoch in batch:
            if epoch.data is not None:
                training.add(epoch.data, stimuli[epoch.key][1], blocks[epoch.key])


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
    source, scorer = only_recorded(source), _model(model)
    options = options or ReadOptions()
    if table := events or options.events:
        options = replace(options, events=as_path(table))
    if isinstance(source, Path) and is_session(source) and not options.events:
        with closing(SessionStore.open(source)) as store:
            return store.score_rows(_rescored(store, store.stimuli(), scorer))
    recording = open_recorded(source, options)
    if scorer is None:
        raise InputError(f"{recording.layout.source} brings no model. Give --model.")
    classes = _named(scorer.classes, target, nontarget, stimulus)
    stimuli = classes.stimuli(recording.events, recording.layout.source)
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


def _model(given: Model | PathLike | None) -> Model | None:
    return given if given is None or isinstance(given, Model) else Model.load(given)


def _named(
    usual: Classes, target: Names, nontarget: Names, stimulus: Names = ()
) -> Classes:
    def names(given: Names) -> tuple[str, ...]:
        return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))

    return Classes(
        names(target) or usual.target,
        names(nontarget) or usual.nontarget,
        names(stimulus) or usual.unlabelled,
    )
