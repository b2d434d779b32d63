import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from amplifiers import CHANNELS, ActiViewServer, Headset
from hypothesis import given
from hypothesis import strategies as st

from c3vision import lsl
from c3vision.acquisition.triggers import TriggerEdges
from c3vision.eeg.channels import (
    BIOSEMI64,
    BIOSEMI64_LABELS,
    Layout,
    microvolts_per_unit,
)
from c3vision.eeg.photodiode import measure_delay
from c3vision.eeg.quality import amplifier_flags, assess_electrodes
from c3vision.eeg.sources import SourceSpec, collect, open_source, read_cap
from c3vision.utils.errors import C3VisionError, InputError, RigError


def test_a_stream_arrives_whole_though_its_markers_share_its_source_id():
    markers = lsl.irregular_outlet("Headset", "Markers", ["m"], "string", "Headset")
    with Headset():
        source = open_source(SourceSpec("Headset"))
        samples, _ = collect(source, 0.3)
    assert source.layout.eeg_names == CHANNELS
    assert not source.simulated and not markers.have_consumers()
    assert set(np.diff(samples[:, 4])) == {1}


def test_several_streams_are_listed():
    with Headset("One"), Headset("Two"):
        with pytest.raises(RigError, match=r"Several.*'One'.*--stream"):
            open_source(SourceSpec())
        assert "'Two'" in open_source(SourceSpec("Two")).layout.source


def test_a_stream_on_wall_time_is_refused():
    with Headset("Wall") as headset, pytest.raises(RigError, match="'Wall' stamps"):
        headset.clock_error = time.time()
        open_source(SourceSpec())


def test_nonsense_labels_and_volts_can_be_put_right():
    with Headset(microvolts=1e-5, labels=["x1", "x2", "x3"]):
        with pytest.raises(RigError, match="--unit V"):
            open_source(SourceSpec())
        source = open_source(SourceSpec(unit="V", cap=(("X3", "Pz"), ("x1", "Cz"))))
        assert collect(source, 0.3)[0][:, 0].std() == pytest.approx(10, rel=0.3)
    assert source.layout.eeg_names == ("Cz", "Pz")
    assert list(map(microvolts_per_unit, ["", "microvolts", "Volts", "mV", "0"])) == [
        1,
        1,
        1e6,
        1e3,
        1e6,
    ]


def test_the_example_cap_is_the_default_one():
    cap = read_cap(Path(__file__).parents[2] / "calibration/biosemi64.csv")
    assert cap == tuple(zip(BIOSEMI64_LABELS, BIOSEMI64, strict=True))


def test_the_network_is_searched_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(lsl, "_scope", set())
    lsl.library()  # Its settings are read once, so this process stays on the machine.
    assert "ResolveScope = machine" in lsl.config()
    with pytest.raises(InputError, match="--network"):
        open_source(SourceSpec("actiview://rig.invalid"))
    lsl.allow_network()
    assert "ResolveScope" not in lsl.config() and "SessionID" in lsl.config()


def test_actiview_is_decoded_and_found_again_after_it_hangs_up():
    with (
        ActiViewServer() as server,
        closing(open_source(SourceSpec(server.address))) as source,
    ):
        samples, stamps = collect(source, 0.5)
        assert set(np.diff(samples[:, 71] * 32)) == {1}
        assert np.median(
            stamps - server.start - samples[:, 71] * 32 / 2048
        ) == pytest.approx(0.005, abs=0.03)
        server.hang_up = True
        later = np.vstack([source.pull(0.1)[0] for _ in range(100)])
    assert source.layout.eeg_names == BIOSEMI64
    assert len(later) > 200
    assert set(samples[:, 0]) == set(later[:, 0]) == {-1000}
    assert amplifier_flags(later, source.layout) == {
        "CMS in range": True,
        "Battery fine": True,
    }


@pytest.mark.parametrize(
    ("query", "message"),
    [("ex=0", "does not send 65"), ("rate=512", "at 512 Hz"), ("eg=32", "Write it as")],
)
def test_actiview_settings_that_do_not_match(query, message):
    with ActiViewServer() as server, pytest.raises(C3VisionError, match=message):
        open_source(SourceSpec(f"{server.address}?{query}"))


@given(st.integers(1, 60))
def test_a_trigger_that_straddles_chunks_is_one_event(size):
    status = np.full((200, 1), -(1 << 23), np.float32)
    status[40:56] += 7
    status[39] += 1
    status[120:136] += 9
    edges, stamps = TriggerEdges(0, 2048), np.arange(200.0)
    found = [
        edge
        for at in range(0, 200, size)
        for edge in edges.push(status[at : at + size], stamps[at : at + size])
    ]
    assert found == [(40, 40.0, 7), (120, 120.0, 9)]
    assert (edges.near(60, 9), edges.near(60, 8), edges.near(600, 9)) == (
        120,
        None,
        None,
    )


def test_each_fault_of_an_electrode_is_named():
    layout = Layout.describe("It", 256, [*"abcdefghi", "Status"], [""] * 10)
    random, times = np.random.default_rng(0), np.arange(512) / 256
    samples = (
        random.normal(15_000, 10, (512, 10))
        + 500 * np.sin(2 * np.pi * 50 * times)[:, None]
    )
    samples[:, 1] = 262_000
    samples[:, 2] -= 60_000
    samples[:, 3] += random.normal(0, 200, 512)
    samples[:, 4] += 60 * 2**0.5 * np.sin(2 * np.pi * 60 * times)
    samples[:, 9] = 1 << 22
    electrodes = assess_electrodes(samples, layout)
    assert [e.state for e in electrodes] == [
        "good",
        "flat",
        "offset",
        "noisy",
        "mains",
        *["good"] * 4,
    ]
    assert electrodes[4].mains == pytest.approx(60, rel=0.15)
    assert amplifier_flags(samples, layout) == {
        "CMS out of range": False,
        "Battery low": False,
    }


@pytest.mark.parametrize("polarity", [1, -1])
def test_one_missed_pulse_of_light_shifts_no_other(polarity):
    random, onsets = np.random.default_rng(0), 1000 + 200 * np.arange(100)
    light = random.normal(5000, 10, 22_000)
    for onset in np.delete(onsets + random.integers(22, 33, 100), 3):
        light[onset : onset + 100] += polarity * 900
    delay = measure_delay(light, onsets, 2000, 0.1)
    assert (delay.n_seen, delay.n_sent) == (99, 100)
    assert (delay.offset, delay.jitter) == pytest.approx((0.0135, 0.0016), abs=0.0006)
    with pytest.raises(RigError, match="Only 0 of 100"):
        measure_delay(random.normal(size=22_000), onsets, 2000, 0.1)
