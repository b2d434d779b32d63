"""Training on recorded EEG."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from c3vision import defaults
from c3vision.decoding.model import Model
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.eeg.events import Classes, Names
from c3vision.eeg.formats import ReadOptions
from c3vision.eeg.recording import Recording
from c3vision.session.recorded import (
    Recorded,
    list_recorded,
    open_recorded,
)
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import PathLike, as_paths

logger = logging.getLogger(__name__)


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
    options = options or ReadOptions()
    tables: Sequence[Path | None] = as_paths(events) or [options.events] * len(sources)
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
    recipe = Recipe(decoder, None if start_from is None else Model.load(start_from))
    usual = recipe.start_from.classes if recipe.start_from else Classes()
    classes = usual.renamed(target, nontarget)
    opened = [
        open_recorded(source, replace(options, events=table))
        for source, table in zip(sources, tables, strict=True)
    ]
    classes.require_both(
        [event for one in opened for event in one.events],
        listing((one.events_source for one in opened), 2),
    )
    training = TrainingSet(
        recipe,
        recipe.channels(opened[0].layout),
        classes,
        any(r.simulated for r in opened),
    )
    for recording in opened:
        found = classes.stimuli(recording.events, recording.events_source)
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
