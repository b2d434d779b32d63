import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c3vision.eeg.epochs import GAP, NO_EEG, Epocher, EpochSettings

SETTINGS = EpochSettings()


def cut(samples, sfreq, onsets):
    epocher = Epocher(SETTINGS, sfreq)
    for key, onset in enumerate(onsets):
        epocher.add_onset(key, onset)
    return np.array([epoch.data for epoch in epocher.push(samples)])


@given(
    sfreq=st.sampled_from([128, 240, 500, 2048]),
    sizes=st.lists(st.integers(1, 900), min_size=1, max_size=6),
    delay=st.floats(-2, 2),
)
def test_epochs_depend_on_neither_chunk_size_nor_marker_delay(sfreq, sizes, delay):
    samples = (np.random.default_rng(0).normal(0, 20, (4 * sfreq, 3)) + 2e4).astype(
        np.float32
    )
    samples[sfreq : sfreq + 30, 1] = np.nan
    onsets = [round(time * sfreq) for time in (0, 0.31, 0.41, 2.9)]
    epocher = Epocher(SETTINGS, sfreq)
    epochs = []
    at = 0
    waiting = dict(enumerate(onsets))
    while waiting or at < len(samples):
        for key in [
            key for key, onset in waiting.items() if onset + delay * sfreq <= at
        ]:
            epochs += epocher.add_onset(key, waiting.pop(key))
        sizes = [*sizes[1:], sizes[0]]
        epochs += epocher.push(samples[at : at + sizes[0]])
        at += sizes[0]
    assert [epoch.key for epoch in epochs] == [0, 1, 2, 3]
    np.testing.assert_allclose(
        [e.data for e in epochs],
        cut(samples, sfreq, onsets),
        atol=1e-7,
        equal_nan=False,
    )


def tone(hz, sfreq, offset=0):
    samples = offset + 100 * np.sin(2 * np.pi * hz * np.arange(8 * sfreq) / sfreq)
    return cut(samples[:, None], sfreq, [6 * sfreq])[0, 0]


@pytest.mark.parametrize("hz", [50, 60, 100, 240, 250, 260, 510])
def test_mains_and_its_harmonics_do_not_fold_into_the_band(hz):
    assert abs(tone(hz, 2048)).max() < 0.5


def test_epochs_agree_across_amplifier_rates():
    assert abs(tone(5, 2048)).max() == pytest.approx(100, rel=0.1)
    np.testing.assert_allclose(tone(5, 2048, offset=3e4), tone(5, 500), atol=1)


def test_an_offset_does_not_ring():
    assert abs(cut(np.full((4096, 1), 2e4), 2048, [0])).max() < 1e-6


def test_the_path_is_causal():
    samples = np.zeros((4096, 1))
    samples[1024 + 16] = 1000
    epoch = cut(samples, 2048, [0])[0, 0]
    assert not epoch[SETTINGS.times <= 0.5].any()
    assert epoch.any()


def test_no_epoch_is_cut_across_a_gap():
    epocher = Epocher(SETTINGS, 256)
    for key, onset in enumerate([0, 400, 520, 1000, 2000]):
        epocher.add_onset(key, onset)
    epochs = epocher.push(np.zeros((512, 1))) + epocher.restart()
    epochs += epocher.push(np.full((512, 1), 5e3)) + epocher.finish()
    assert [epoch.reason for epoch in epochs] == ["", GAP, "", GAP, NO_EEG]
    assert not epochs[2].data.any()


def test_long_runs_keep_their_epochs_right():
    samples = np.random.default_rng(0).normal(size=(256 * 200, 1))
    epocher, epochs = Epocher(SETTINGS, 256), []
    for second in range(200):
        epochs += epocher.push(samples[256 * second : 256 * (second + 1)])
        if second >= 20:
            epochs += epocher.add_onset(second, 256 * (second - 20))
    np.testing.assert_allclose(
        [e.data for e in epochs], cut(samples, 256, range(0, 256 * 180, 256))
    )
