"""The signal path, replay and training, beside MNE and pyRiemann. About 3 min.

The EEG is simulated: 64 + 8 channels at 2048 Hz, with 10 images a second. It needs
3.7 GB of temporary disk space.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import edfio
import mne
import numpy as np
from common import C3VISION, best_time, measure, print_header, print_row
from eeg_peer import xdawn
from sklearn.model_selection import cross_val_predict

import c3vision
from c3vision.decoding.extended import ExtendedDecoder
from c3vision.eeg.channels import BIOSEMI64_LABELS
from c3vision.eeg.formats import open_recording
from c3vision.session.replay import score_onsets
from c3vision.simulation.viewer import SFREQ, Viewer

SECONDS = 300
MNE_PROCESS = """
import sys, mne
raw = mne.io.read_raw_bdf(sys.argv[1], preload=True, verbose="error")
events = mne.find_events(raw, verbose="error")
raw.pick(range(64)).filter(0.5, 16, method="iir", phase="forward", verbose="error")
mne.Epochs(raw, events, None, 0, 1, None, decim=51, preload=True, verbose="error")
"""


def write_bdf(path):
    random, viewer = np.random.default_rng(0), Viewer(seed=0)
    status, eeg = np.zeros(SECONDS * SFREQ), []
    for second in range(SECONDS):
        for onset in (
            (second * SFREQ + np.arange(10) * SFREQ // 10)
            if 1 < second < SECONDS - 2
            else []
        ):
            is_target = random.random() < 0.04
            viewer.see(onset, is_target)
            status[onset : onset + 10] = 1 if is_target else 2
        eeg.append(viewer.render(SFREQ))
    labels = [*BIOSEMI64_LABELS, *(f"EXG{n}" for n in range(1, 9))]
    channels = np.vstack(eeg).T
    signals = [
        edfio.BdfSignal(
            channels[at % 64],
            SFREQ,
            label=label,
            physical_dimension="uV",
            physical_range=(-262144, 262143),
        )
        for at, label in enumerate(labels)
    ]
    signals.append(
        edfio.BdfSignal(
            status, SFREQ, label="Status", physical_range=(-8388608, 8388607)
        )
    )
    edfio.Bdf(signals).write(path)


def repeat_bdf(source, path, seconds):
    content, start = source.read_bytes(), 256 * 74
    per_second = (len(content) - start) // SECONDS
    with path.open("wb") as file:
        file.write(content[:236] + f"{seconds:<8}".encode() + content[244:start])
        for done in range(0, seconds, SECONDS):
            file.write(content[start : start + (seconds - done) * per_second])
    return path


def peak_megabytes(command):
    return f"{measure(command)[1] / 1e6:.0f} MB"


def compare(name, ours, theirs):
    ours, theirs = best_time(ours), best_time(theirs)
    print_row(name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}")


def main(folder):
    mne.set_log_level("error")
    write_bdf(short := folder / "5min.bdf")
    model = c3vision.train(short, target=1, nontarget=2)
    model.save(folder / "model")
    raw = mne.io.read_raw_bdf(short, preload=True)
    events = mne.find_events(raw)
    raw.pick(range(64))
    y = events[:, 2] == 1

    def mne_epochs():
        filtered = raw.copy().filter(0.5, 16, method="iir", phase="forward")
        return mne.Epochs(
            filtered, events, None, 0, 1, None, decim=51, preload=True
        ).get_data()

    peer = xdawn().fit(X := mne_epochs(), y)
    samples = raw.get_data().T * 1e6
    in_memory = replace(
        open_recording(short), read=lambda start, stop, _: samples[start:stop]
    )
    wanted = [(onset, model) for onset in events[:, 0].tolist()]
    print_header("work", "c3vision", "peer", "times faster")
    compare(
        "filter, cut and score 5 minutes in memory",
        lambda: list(score_onsets(in_memory, wanted)),
        lambda: peer.decision_function(mne_epochs()),
    )

    batches = in_memory.epochs(
        events[:2500, 0].tolist(), model.ch_names, model.settings
    )
    epochs = np.array([epoch.data for batch in batches for epoch in batch])
    compare(
        "train on 2500 trials, with 5-fold cross-validation",
        lambda: ExtendedDecoder(model.settings.times).fit(
            epochs, y[:2500], validate=True
        ),
        lambda: (
            cross_val_predict(xdawn(), X[:2500], y[:2500]),
            xdawn().fit(X[:2500], y[:2500]),
        ),
    )

    def replay(path):
        return [
            *C3VISION,
            "replay",
            path,
            "--model",
            folder / "model",
            "--out",
            folder / "s.csv",
            "--overwrite",
        ]

    medium = repeat_bdf(short, folder / "15min.bdf", 900)
    theirs = [sys.executable, "-c", MNE_PROCESS, medium]
    print_row(
        "peak memory to replay a 15-minute BDF",
        peak_megabytes(replay(medium)),
        peak_megabytes(theirs),
        "",
    )
    print_row(
        "peak memory for 2 hours",
        peak_megabytes(replay(repeat_bdf(short, folder / "2h.bdf", 7200))),
        "",
        "",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
