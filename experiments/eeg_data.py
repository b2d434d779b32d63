"""The real EEG sets, cut through the product's own signal path."""

from dataclasses import replace

import numpy as np
from common import data_folder

from c3vision.eeg.events import Classes
from c3vision.eeg.formats import open_recording

# Trials left out between training and test, so that no epochs overlap.
GUARD = 8


def spellers():
    """Each person's files, in order of time."""
    people = sorted(data_folder("eeg").glob("*speller*/sub*"))
    return {
        f"{p.parent.name.split('_')[0]} {p.name[-1]}": sorted(p.glob("*.fif"))
        for p in people
    }


def cut(paths, settings, spoil=None):
    """Return epochs and labels. ``spoil(samples, sfreq)`` may alter each file."""
    epochs, labels = [], []
    for path in paths:
        recording = open_recording(path)
        stimuli = Classes().stimuli(recording.events, path.name)
        onsets = [event.sample for event, _ in stimuli]
        if spoil:
            samples = recording.read(0, recording.n_samples, list(recording.layout.eeg))
            spoil(samples, recording.layout.sfreq)
            recording = replace(
                recording, read=lambda a, b, picks, x=samples: x[a:b, picks]
            )
        for batch in recording.epochs(onsets, recording.layout.eeg_names, settings):
            epochs += [epoch.data for epoch in batch]
            labels += [stimuli[epoch.key][1] for epoch in batch]
    return np.array(epochs), np.array(labels)


def split(n_trials, share):
    cut_at = round(share * n_trials)
    return slice(cut_at), slice(cut_at + GUARD, None)
