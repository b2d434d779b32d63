import numpy as np
import pytest

from c3vision.eeg.clock import SampleClock

SFREQ = 256
TRUE = 1000 + np.arange(20 * SFREQ) / SFREQ


def follow(stamps, size=12):
    clock = SampleClock(SFREQ)
    breaks = [clock.push(stamps[at : at + size]) for at in range(0, len(stamps), size)]
    return clock, [at for at in breaks if at is not None]


def test_jitter_is_smoothed():
    jitter = np.repeat(np.random.default_rng(0).normal(0, 0.012, len(TRUE) // 4), 4)
    clock, breaks = follow(TRUE + jitter, 4)
    assert not breaks
    assert clock.sample_at(TRUE[5000]) == pytest.approx(5000, abs=1)


@pytest.mark.parametrize("size", [5, 12, 36])
def test_bunched_stamps_are_no_gaps(size):
    clock, breaks = follow(np.repeat(TRUE[11::12], 12), size)
    assert not breaks
    assert clock.sample_at(TRUE[5000]) == pytest.approx(5000, abs=4)


def test_a_backlog_sent_in_a_burst_is_no_gap():
    stamps = TRUE.copy()
    stamps[1200:1700] = TRUE[1700]
    assert follow(stamps)[1] == []


def test_a_slow_crystal_is_followed():
    stamps = 1000 + (TRUE - 1000) * 1.002
    clock, breaks = follow(stamps)
    assert not breaks
    assert clock.sample_at(stamps[5000]) == pytest.approx(5000, abs=1)


@pytest.mark.parametrize("step", [0.05, 1, -0.5, 3600])
def test_a_dropout_or_a_clock_step_begins_a_segment(step):
    stamps = TRUE + step * (np.arange(len(TRUE)) >= 2005)
    clock, breaks = follow(stamps)
    assert breaks == [2005]
    assert clock.sample_at(stamps[3000]) == 3000
    assert clock.sample_at(stamps[1000]) == 1000
    if step > 0:
        assert clock.sample_at(TRUE[2005] + step / 2) is None


def test_doubtful_samples_are_not_settled():
    clock, _ = follow(np.r_[TRUE[:1200], TRUE[1500:1524]])
    assert clock.n_settled == 1200
    assert not clock.covers(TRUE[1510])
