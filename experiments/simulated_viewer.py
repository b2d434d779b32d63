"""The AUC that each difficulty of the simulated viewer gives. About 2 min.

A standard calibration (25 blocks at 6 Hz, 2 targets each) trains; 15 new blocks test.
"""

from itertools import islice

import numpy as np
from common import print_header, print_row
from sklearn.metrics import roc_auc_score

import c3vision
from c3vision.decoding.extended import ExtendedDecoder
from c3vision.eeg.epochs import Epocher
from c3vision.session.calibrate import plan_blocks
from c3vision.simulation.viewer import SFREQ, Viewer

SETTINGS = ExtendedDecoder.settings


def sitting(viewer, n_blocks, n_targets):
    epocher, epochs, labels = Epocher(SETTINGS, SFREQ), [], []
    for _, block in islice(
        plan_blocks(["t"], ["d"], 100, n_targets, np.random.default_rng(0)), n_blocks
    ):
        for at, is_target in enumerate(block):
            onset = viewer.n_rendered + SFREQ + at * SFREQ // 6
            viewer.see(onset, is_target)
            epocher.add_onset(len(labels) + at, onset)
        labels += block
        epochs += epocher.push(viewer.render(20 * SFREQ))
    return np.array([epoch.data for epoch in epochs]), np.array(labels)


if __name__ == "__main__":
    print_header("difficulty, mean of 3 heads", "hdca", "extended")
    for difficulty in "easy", "typical", "hard":
        aucs = []
        for person in range(3):
            X, y = sitting(Viewer(difficulty, person, person), 25, 2)
            later, truth = sitting(Viewer(difficulty, person, 10 + person), 15, 4)
            decoders = (
                make(SETTINGS.sfreq, SETTINGS.tmin)
                for make in (c3vision.HDCA, c3vision.ExtendedHDCA)
            )
            aucs.append(
                [
                    roc_auc_score(truth, d.fit(X, y).decision_function(later))
                    for d in decoders
                ]
            )
        print_row(difficulty, *np.mean(aucs, axis=0))
