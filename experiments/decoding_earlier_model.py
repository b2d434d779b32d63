"""A brief calibration that starts from another sitting's model, on speller EEG. 20 s."""

from itertools import permutations

import numpy as np
from common import print_header, print_row
from eeg_data import cut, spellers
from sklearn.metrics import roc_auc_score

from c3vision.decoding.extended import ExtendedDecoder

SETTINGS = ExtendedDecoder.settings


def fit(X, y, earlier=None):
    decoder = ExtendedDecoder(SETTINGS.times)
    decoder.earlier = earlier.weights if earlier else {}
    decoder.fit(X, y)
    return decoder


def compare(title, sittings):
    """Every ordered pair of sittings; the later half of the second is the test."""
    print_header(title, "earlier model as it is", "brief calibration alone", "both")
    for n_trials in 90, 180, 360:
        rows = []
        for before, (X, y) in permutations(sittings, 2):
            earlier, test = fit(*before), slice(len(y) // 2, None)
            brief = X[:n_trials], y[:n_trials]
            decoders = earlier, fit(*brief), fit(*brief, earlier)
            rows.append(
                [roc_auc_score(y[test], d.assess(X[test]).scores) for d in decoders]
            )
        print_row(f"{n_trials} trials", *np.mean(rows, axis=0))


if __name__ == "__main__":
    people = spellers()
    compare(
        "one person, three sittings",
        [cut(runs, SETTINGS) for runs in np.split(np.array(people["bci2003 1"]), 3)],
    )
    compare(
        "another person's model",
        [cut(people[f"gtec {n}"], SETTINGS) for n in (1, 2, 3)],
    )
