import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from c3vision import lsl
from c3vision.eeg.stream import EEGStream
from c3vision.utils.errors import RigError


@contextmanager
def headset(name, source_id, unit=None, clock=lsl.now):
    """Two channels that carry the sample number."""
    pylsl = lsl.library()
    info = pylsl.StreamInfo(name, "eeg", 2, 200, "double64", source_id)
    if unit:
        info.set_channel_units(unit)
    outlet, done = pylsl.StreamOutlet(info), threading.Event()

    def send():
        number = 0
        while not done.wait(0.005):
            outlet.push_sample([number, number], clock())
            number += 1

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(("unit", "step"), [(None, 1), ("volts", 1e6), ("mV", 1e3)])
def test_any_stream_arrives_whole_and_in_microvolts(unit, step):
    markers = lsl.irregular_outlet("Cap", "Markers", ["m"], "string", "same")
    with headset("Cap", "same", unit):
        stream = EEGStream("same")
        samples = np.vstack([stream.pull(1)[0] for _ in range(20)])
    assert stream.layout.eeg_names == ("Ch1", "Ch2")
    assert not stream.simulated and not markers.have_consumers()
    np.testing.assert_allclose(np.diff(samples[:, 0]), step, rtol=1e-3)


def test_several_streams_are_listed():
    with headset("One", "1"), headset("Two", "2"):
        with pytest.raises(RigError, match=r"Several.*'One'.*--stream"):
            EEGStream()
        assert "'Two'" in EEGStream("Two").layout.source


def test_a_stream_on_wall_time_is_refused():
    with (
        headset("Wall", "w", clock=time.time),
        pytest.raises(RigError, match="'Wall' stamps"),
    ):
        EEGStream()
