import struct

import edfio
import mne
import mne_bids
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c3vision.eeg.epochs import GAP, EpochSettings
from c3vision.eeg.events import Classes, Event
from c3vision.eeg.formats import ReadOptions, bids, open_recording, triggers
from c3vision.utils.errors import InputError

EEG = np.random.default_rng(0).normal(0, 20, (3, 2560))
ONSETS, LABELS = [256, 384, 1000], [True, False, False]


def stimuli(recording, classes=Classes()):  # noqa: B008
    return [
        (event.sample, label)
        for event, label in classes.stimuli(recording.events, "It")
    ]


def write_bdf(path, status, physical_range=(-8388608, 8388607)):
    signals = [
        edfio.BdfSignal(
            x + 2e4,
            256,
            label=name,
            physical_dimension="uV",
            physical_range=(-262144, 262143),
        )
        for name, x in zip(["Cz", "Pz", "Oz"], EEG, strict=True)
    ]
    signals.append(
        edfio.BdfSignal.from_digital(
            status.astype(np.int32), 256, label="Status", physical_range=physical_range
        )
    )
    edfio.Bdf(signals).write(path)
    return path


def pulses(idle=0):
    status = np.full(2560, idle)
    for onset, label in zip(ONSETS, LABELS, strict=True):
        status[onset : onset + 8] += 202 if label else 7
    return status


@pytest.fixture
def raw():
    raw = mne.io.RawArray(
        EEG * 1e-6,
        mne.create_info(["Cz", "Pz", "Oz"], 256, "eeg"),
        first_samp=512,
        verbose="error",
    )
    return raw.set_annotations(
        mne.Annotations(
            np.divide(ONSETS, 256), 0, ["Target/face", "Non-Target", "non target"]
        )
    )


@pytest.mark.parametrize("idle", [0, 0xFF00, -(1 << 23) + (1 << 20)])
def test_bdf_status_with_flags_idle_lines_and_a_scale(tmp_path, idle):
    recording = open_recording(write_bdf(tmp_path / "a.BDF", pulses(idle), (-1, 1)))
    assert stimuli(recording, Classes(("202",), ("5, 7",))) == list(
        zip(ONSETS, LABELS, strict=True)
    )
    np.testing.assert_allclose(
        recording.read(300, 1111, [2, 0]), EEG[[2, 0], 300:1111].T + 2e4, atol=0.02
    )


def test_a_narrower_mask_and_the_list_of_codes(tmp_path):
    path = write_bdf(tmp_path / "a.bdf", pulses() + 256 * (np.arange(2560) > 500))
    with pytest.raises(
        InputError,
        match=r"no events named 'target', 'nontarget'.*'256' \(2\), '202' \(1\)",
    ):
        stimuli(open_recording(path))
    narrow = open_recording(path, ReadOptions(trigger_mask=0xFF))
    assert [event.name for event in narrow.events] == ["202", "7", "7"]


def test_a_bdf_that_was_paused_and_cut_short(tmp_path, caplog):
    path = write_bdf(
        tmp_path / "a.bdf", pulses() + (1 << 16) * (np.arange(2560) // 256 == 2)
    )
    path.write_bytes(path.read_bytes()[:-4000])
    recording = open_recording(path)
    assert (recording.n_samples, recording.breaks) == (2048, [512])
    assert "intact up to 8 s" in caplog.text


@given(st.integers(1, 300))
def test_a_pulse_is_one_event_whatever_the_chunks_and_the_glitches(size):
    status = pulses()
    status[255], status[392] = 2, 4
    runs = triggers.changes(
        status[at : at + size] for at in range(0, len(status), size)
    )
    assert [event.sample for event in triggers.trigger_events(*runs, 0xFFFF)] == ONSETS


@pytest.mark.parametrize("name", ["a_raw.fif", "a.edf", "a.bdf"])
def test_annotations(raw, tmp_path, name):
    raw.save(tmp_path / name, verbose="error") if name.endswith("fif") else raw.export(
        tmp_path / name, verbose="error"
    )
    recording = open_recording(tmp_path / name)
    assert stimuli(recording) == list(zip(ONSETS, LABELS, strict=True))
    np.testing.assert_allclose(recording.read(0, 2560, [0, 1, 2]), EEG.T, atol=0.01)


def test_bids(raw, tmp_path):
    raw.info["bads"] = ["Pz"]
    path = mne_bids.BIDSPath(subject="01", task="rsvp", datatype="eeg", root=tmp_path)
    mne_bids.write_raw_bids(
        raw, path, format="EDF", allow_preload=True, verbose="error"
    )
    (found,) = bids.find_recordings(tmp_path)
    events = found.with_name("sub-01_task-rsvp_events.tsv")
    events.write_text(
        events.read_text("utf-8").replace("non target", "target"), "utf-8"
    )
    recording = open_recording(found)
    assert recording.layout.eeg_names == ("Cz", "Oz")
    assert stimuli(recording) == [(256, True), (384, False), (1000, True)]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (
            "onset,trial_type\n1,target\n1.5,nontarget\n3.90625,nontarget\n2,response",
            None,
        ),
        ("Run 1\n\nOnset (s);Label;Item\n3,90625;0;c\n1;1;a\n;;\n1,5;0;b\n", None),
        ("time_ms\tis target\n1000\tTRUE\n1500\tFALSE\n3906.25\tFALSE\n", None),
        (
            "onset,sample,event\n256,256,target\n384,384,nontarget\n1000,1000,nontarget",
            None,
        ),
        ("onset,istarget\n256,1\n384,0\n1000,0", "samples"),
    ],
)
def test_event_tables(tmp_path, text, unit):
    (tmp_path / "e.csv").write_text(text)
    recording = open_recording(
        write_bdf(tmp_path / "a.bdf", pulses()), ReadOptions(tmp_path / "e.csv", unit)
    )
    assert stimuli(recording) == list(zip(ONSETS, LABELS, strict=True))


def test_onsets_in_another_unit_are_not_guessed(tmp_path):
    (tmp_path / "e.csv").write_text("onset,item,colour\n256,a,red\n384,b,blue")
    path = write_bdf(tmp_path / "a.bdf", pulses())
    with pytest.raises(InputError, match=r"from 256 to 384.*lasts 10 s.*--onset-unit"):
        open_recording(path, ReadOptions(tmp_path / "e.csv"))
    recording = open_recording(path, ReadOptions(tmp_path / "e.csv", "samples"))
    assert [event.item for event in recording.events] == ["a", "b"]
    assert stimuli(recording, Classes(("colour=red",))) == [(256, True), (384, None)]


def test_an_event_in_both_classes():
    with pytest.raises(InputError, match="both a target and a distractor"):
        Classes(("face",), ("cat",)).stimuli([Event(0, "face/cat")], "It")


def xdf_bytes(stamps, markers):
    """An XDF file with no footers, whose marker stream claims 10 kHz."""

    def chunk(tag, stream, content):
        return struct.pack("<BIHI", 4, len(content) + 6, tag, stream) + content

    def header(stream, kind, count, rate, value_format):
        fields = {
            "name": kind,
            "type": kind,
            "channel_count": count,
            "nominal_srate": rate,
            "channel_format": value_format,
        }
        return chunk(
            2,
            stream,
            f"<info>{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</info>".encode(),
        )

    def samples(stream, rows):
        return chunk(
            3,
            stream,
            struct.pack("<BI", 4, len(rows))
            + b"".join(struct.pack("<Bd", 8, t) + v for t, v in rows),
        )

    eeg = [
        (stamp, x.astype("<f4").tobytes())
        for stamp, x in zip(stamps, EEG.T, strict=True)
    ]
    return b"".join(
        [
            b"XDF:",
            header(1, "EEG", 3, 256, "float32"),
            header(2, "Markers", 1, 10000, "string"),
        ]
        + [
            samples(
                2,
                [
                    (stamp, bytes([1, len(text)]) + text.encode())
                    for stamp, text in markers
                ],
            )
        ]
        + [samples(1, eeg[at : at + 256]) for at in range(0, 2560, 256)]
    )


def test_an_xdf_that_was_cut_short(tmp_path, caplog):
    stamps = 50 + np.arange(2560) / 256
    markers = [
        (stamps[at], "target" if label else "nontarget")
        for at, label in zip(ONSETS, LABELS, strict=True)
    ]
    (tmp_path / "a.xdf").write_bytes(xdf_bytes(stamps, markers)[:-1000])
    recording = open_recording(tmp_path / "a.xdf")
    assert stimuli(recording) == list(zip(ONSETS, LABELS, strict=True))
    assert "intact up to 9.0 s" in caplog.text


@pytest.mark.parametrize("step", [2, -40])
def test_an_xdf_with_a_dropout_or_a_clock_reset(tmp_path, step):
    stamps = 50 + np.arange(2560) / 256 + step * (np.arange(2560) >= 1100)
    (tmp_path / "a.xdf").write_bytes(
        xdf_bytes(stamps, [(stamps[at], "target") for at in (256, 1000, 1500)])
    )
    recording = open_recording(tmp_path / "a.xdf")
    onsets = [sample for sample, _ in stimuli(recording)]
    assert onsets == [256, 1000, 1500]
    assert [
        e.reason
        for batch in recording.epochs(onsets, ["Ch1"], EpochSettings())
        for e in batch
    ] == ["", GAP, ""]


@pytest.mark.parametrize(
    "suffix", [".bdf", ".edf", ".fif", ".xdf", ".vhdr", ".set", ".gdf", ".doc"]
)
def test_a_file_that_is_no_eeg(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match="cannot be read as EEG"):
        open_recording(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("name", "event", "count", "n_channels"),
    [
        ("bdf/test.bdf", "128", 1, 66),
        ("bdf/Newtest17-256.bdf", "254", 40, 16),
        ("bdf/test_bdf_stim_channel.bdf", "1", 7, 3),
        ("edf/test.edf", "type A", 3, 138),
        ("brainvision/test.eeg", "255", 5, 26),
        ("eeglab/eeglab_data.set", "square", 80, 30),
        ("gdf/data_sample_8ch.gdf", "33285", 100, 8),
        ("xdf/clock_resets.xdf", "Blah", 25, 8),
        ("xdf/minimal.xdf", "Hello", 2, 3),
        (
            "xdf/sub-P001_ses-S001_task-P300Checkboard_run-001_eeg.xdf",
            "p300,m,16,1,8,0",
            4,
            16,
        ),
    ],
)
def test_real_files(data, name, event, count, n_channels):
    recording = open_recording(data / "formats" / name)
    assert len(stimuli(recording, Classes((event,)))) == count
    assert recording.read(0, 5, list(recording.layout.eeg)).shape == (5, n_channels)


@pytest.mark.parametrize("name", ["test", "Newtest17-256", "test_bdf_stim_channel"])
def test_our_bdf_reader_agrees_with_mne(data, name):
    recording = open_recording(path := data / f"formats/bdf/{name}.bdf")
    picks, raw = list(recording.layout.eeg), mne.io.read_raw(path, verbose="error")
    np.testing.assert_allclose(
        recording.read(0, raw.n_times, picks), raw.get_data(picks).T * 1e6, atol=1e-6
    )
