"""AUC and calibration of every decoder and its peers, on real speller EEG. About 1 min."""

from functools import partial

import numpy as np
from common import print_header, print_row
from eeg_data import cut, spellers, split
from eeg_peer import xdawn
from mne.decoding import Vectorizer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import c3vision
from c3vision.decoding.model import decoder_class
from c3vision.eeg.epochs import EpochSettings


def ours(estimator, kind):
    settings = decoder_class(kind).settings
    return partial(estimator, settings.sfreq, settings.tmin), settings


def shrinkage_lda():
    return make_pipeline(Vectorizer(), LinearDiscriminantAnalysis("lsqr", "auto"))


DECODERS = {
    "extended": ours(c3vision.ExtendedHDCA, "extended"),
    "hdca": ours(c3vision.HDCA, "hdca"),
    "sliding": ours(c3vision.SlidingHDCA, "sliding"),
    "xDAWN, Ledoit-Wolf": (xdawn, EpochSettings()),
    "xDAWN, OAS": (partial(xdawn, "oas", "scm"), EpochSettings()),
    "shrinkage LDA": (shrinkage_lda, EpochSettings(tmax=0.8)),
}


def main():
    people = spellers()
    for share in 0.2, 0.6:
        print_header(
            f"first {share:.0%} to train", *people, "mean", "errors against extended"
        )
        errors, slopes = {}, []
        for name, (make, settings) in DECODERS.items():
            aucs = []
            for paths in people.values():
                X, y = cut(paths, settings)
                train, test = split(len(y), share)
                scores = make().fit(X[train], y[train]).decision_function(X[test])
                aucs.append(roc_auc_score(y[test], scores))
                if name == "extended":
                    slopes.append(
                        LogisticRegression(C=1e6)
                        .fit(scores[:, None], y[test])
                        .coef_.item()
                    )
            errors[name] = 1 - np.mean(aucs)
            print_row(
                name, *aucs, np.mean(aucs), f"{errors[name] / errors['extended']:.2f}"
            )
        print_row(
            "calibration slope of extended",
            *(f"{s:.2f}" for s in [*slopes, np.mean(slopes)]),
            "",
        )

    print_header(
        "64 channels: four runs to train, two to test",
        "AUC",
        "shuffled labels, mean of 10",
    )
    for name in "extended", "hdca":
        make, settings = DECODERS[name]
        (X, y), (later, truth) = (
            cut(runs, settings) for runs in np.split(people["bci2003 1"], [4])
        )
        orders = [
            y,
            *(np.random.default_rng(seed).permutation(y) for seed in range(10)),
        ]
        real, *shuffled = (
            roc_auc_score(truth, make().fit(X, labels).decision_function(later))
            for labels in orders
        )
        print_row(name, real, np.mean(shuffled))


if __name__ == "__main__":
    main()
