"""Faults added to real speller EEG after a clean calibration (first 60%). About 1 min."""

import numpy as np
from common import print_header, print_row
from eeg_data import cut, spellers, split
from eeg_peer import xdawn
from scipy import signal
from sklearn.metrics import roc_auc_score

from c3vision.decoding.extended import ExtendedDecoder
from c3vision.decoding.model import SPOILED_BELOW
from c3vision.eeg.epochs import EpochSettings


class Faults:
    """Each method spoils ``x``, (n_samples, n_channels) in µV, in place."""

    def __init__(self, x, sfreq, seed):
        self.x, self.sfreq, self.random = x, sfreq, np.random.default_rng(seed)
        self.times = np.arange(len(x)) / sfreq
        self.channel, self.other = self.random.choice(x.shape[1], 2, replace=False)

    def every(self, seconds):
        return np.arange(seconds / 2, self.times[-1], seconds)

    def none(self):
        pass

    def blinks_of_150_uv(self):
        # Some sets name no electrodes, so the pattern falls off from a random one.
        pattern = np.exp(
            -self.random.permutation(self.x.shape[1]) / (0.2 * self.x.shape[1])
        )
        course = sum(
            np.exp(-0.5 * ((self.times - at) / 0.07) ** 2) for at in self.every(5)
        )
        self.x += 150 * np.outer(course, pattern)

    def jaw_clench_of_200_uv(self):
        band = signal.butter(2, [15, 100], "bandpass", fs=self.sfreq, output="sos")
        muscle = signal.sosfilt(band, self.random.normal(size=self.x.shape), axis=0)
        self.x += 200 * muscle / muscle.std() * (self.times % 10 < 1)[:, None]

    def electrode_pops_of_1_mv(self):
        self.x[:, self.channel] += 1000 * np.exp(-(self.times % 4) / 0.3)

    def flat_channel(self):
        self.x[:, self.channel] = 0

    def loose_channel(self):
        self.x[:, self.channel] = 300 * self.random.normal(size=len(self.x))

    def bridged_pair(self):
        similarity = np.corrcoef(np.diff(self.x, axis=0).T)[self.channel]
        pair = np.argsort(similarity)[-2:]
        self.x[:, pair] = self.x[:, pair].mean(axis=1, keepdims=True)

    def mains_at_50_hz(self, hz=50):
        self.x += np.outer(
            np.sin(2 * np.pi * (hz + 0.1) * self.times),
            self.random.uniform(0, 500, self.x.shape[1]),
        )

    def mains_at_60_hz(self):
        self.mains_at_50_hz(60)

    def drift_of_500_uv(self):
        hz = self.random.uniform(0.01, 0.05, self.x.shape[1])
        self.x += 500 * np.sin(2 * np.pi * np.outer(self.times, hz))


def main():
    fitted = []
    for paths in spellers().values():
        X, y = cut(paths, ExtendedDecoder.settings)
        plain, _ = cut(paths, EpochSettings())
        train, test = split(len(y), 0.6)
        decoder = ExtendedDecoder(ExtendedDecoder.settings.times)
        decoder.fit(X[train], y[train])
        fitted.append(
            (
                paths,
                test,
                decoder,
                xdawn().fit(plain[train], y[train]),
                decoder.assess(X[test]).scores,
            )
        )

    print_header(
        "fault",
        "AUC",
        "xDAWN's AUC",
        "marked spoiled",
        "with a repair",
        "size of marked scores, against clean",
    )
    for name in [name for name in vars(Faults) if name[0] != "_" and name != "every"]:
        rows, spoiled, clean = [], [], []
        for seed in range(2):

            def spoil(x, sfreq, name=name, seed=seed):
                getattr(Faults(x, sfreq, seed), name)()

            for paths, test, decoder, peer, before in fitted:
                X, y = cut(paths, decoder.settings, spoil)
                found = decoder.assess(X[test])
                theirs = peer.decision_function(
                    cut(paths, EpochSettings(), spoil)[0][test]
                )
                marked = found.quality < SPOILED_BELOW
                aucs = [
                    roc_auc_score(y[test], scores) for scores in (found.scores, theirs)
                ]
                rows.append([*aucs, marked.mean(), found.repaired.any(axis=1).mean()])
                spoiled += list(abs(found.scores[marked]))
                clean += list(abs(before[marked]))
        size = f"{np.sum(spoiled) / np.sum(clean):.2f}" if len(clean) > 100 else ""
        print_row(name.replace("_", " "), *np.mean(rows, axis=0), size)


if __name__ == "__main__":
    main()
