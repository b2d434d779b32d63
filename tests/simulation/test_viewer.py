import numpy as np
import pytest
from scipy.signal import welch

from c3vision.eeg.channels import BIOSEMI64
from c3vision.simulation.viewer import SFREQ, Viewer

PZ, OZ, FP1 = map(BIOSEMI64.index, ["Pz", "Oz", "Fp1"])


def p3_sizes(interval, count=40):
    """The response at Pz, against a blind viewer with the same noise."""
    traces = []
    for difficulty in "typical", "blind":
        viewer = Viewer(difficulty, seed=0)
        onsets = np.round(np.arange(count) * interval * SFREQ).astype(int)
        for onset in onsets:
            viewer.see(onset, True)
        traces.append(viewer.render(onsets[-1] + SFREQ)[:, PZ])
    return (traces[0] - traces[1]).sum() / count


def test_the_p3_shrinks_when_targets_are_frequent_and_blinks_when_close():
    rare, frequent, in_the_blink = p3_sizes(3, 12), p3_sizes(0.6), p3_sizes(0.3)
    assert rare > 1.3 * frequent > 2.2 * in_the_blink > 0


def test_the_background_looks_like_a_biosemi_recording():
    viewer = Viewer(seed=0)
    for onset in range(0, 30 * SFREQ, SFREQ // 8):
        viewer.see(onset, False)
    eeg = viewer.render(30 * SFREQ)
    assert abs(eeg.mean(axis=0)).max() > 10_000
    assert np.corrcoef(eeg[:, PZ], eeg[:, OZ])[0, 1] > 0.9, (
        "a common mode, as if unreferenced"
    )
    referenced = eeg - eeg.mean(axis=1, keepdims=True)
    power = welch(referenced[:, OZ], SFREQ, nperseg=2 * SFREQ)[1][::2]
    assert power[2] > 5 * power[30]
    assert power[9:12].max() > power[5:7].max(), "alpha"
    assert power[8] > power[7], "the steady response"
    assert welch(eeg[:, OZ], SFREQ, nperseg=SFREQ)[1][20:].argmax() + 20 == 50
    assert np.ptp(referenced[:, FP1]) > 1.3 * np.ptp(referenced[:, PZ]), "blinks"


def test_unknown_difficulty():
    with pytest.raises(ValueError, match="easy, typical, hard"):
        Viewer("medium")
