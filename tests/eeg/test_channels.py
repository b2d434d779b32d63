import mne
import numpy as np
import pytest

from c3vision.eeg.channels import BIOSEMI64, BIOSEMI64_LABELS, Layout
from c3vision.eeg.recorder import Recorder
from c3vision.utils.errors import InputError


def layout(*labels):
    return Layout.describe("The test", 256, labels, [""] * len(labels))


def test_biosemi_gets_the_names_of_its_cap():
    found = layout("Trig1", *BIOSEMI64_LABELS, "EX1", "EXG8", "AUX1", "Status")
    assert (
        list(found.eeg_names)
        == mne.channels.make_standard_montage("biosemi64").ch_names
    )
    assert found.eeg == tuple(range(1, 65))


def test_a_larger_cap_keeps_its_labels():
    labels = [f"{bank}{pin}" for bank in "ABCD" for pin in range(1, 33)]
    assert list(layout(*labels).eeg_names) == labels


def test_channels_match_by_name():
    assert layout("EEG PZ-REF", "cz..", "T3", "HEOG").pick(["Cz", "T7", "Pz"]) == [
        1,
        2,
        0,
    ]
    assert layout("", "", "x", "X").eeg_names == ("Ch1", "Ch2", "x-3", "X-4")
    with pytest.raises(InputError, match=r"lacks 63 of the model's 64 channels \(Fp1"):
        layout("Cz").pick(BIOSEMI64)


def test_a_recording_opens_in_mne_while_it_is_written(tmp_path):
    recorder = Recorder(tmp_path / "eeg.vhdr", layout("Trig1", "Cz", "a,b"))
    samples = np.random.default_rng(0).normal(2e4, 50, (300, 3)).astype(np.float32)
    recorder.append(samples)
    recorder.mark(128, "target")
    raw = mne.io.read_raw(tmp_path / "eeg.vhdr", verbose="error")
    assert raw.ch_names == ["Trig1", "Cz", "a,b"]
    assert raw.get_channel_types() == ["misc", "eeg", "eeg"]
    np.testing.assert_allclose(raw.get_data().T * [1, 1e6, 1e6], samples, rtol=1e-12)
    assert (raw.annotations.description[-1], raw.annotations.onset[-1]) == (
        "Stimulus/target",
        0.5,
    )
    recorder.close()
