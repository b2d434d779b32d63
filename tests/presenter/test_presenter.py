import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from PIL import ImageGrab
from support import press, wait_until

from c3vision import lsl
from c3vision.presenter import frames, stage
from c3vision.presenter.frames import NoScreen, measure_timing
from c3vision.presenter.messages import Block, Display, Waiting
from c3vision.presenter.pictures import prepare
from c3vision.utils.processes import Child


def numbered_block(count):
    """The top half of picture n has the red level 5 n."""
    pictures = np.zeros((count, 64, 64, 3), np.uint8)
    pictures[:, :32, :, 0] = 5 * np.arange(count)[:, None, None]
    pictures[:, :32, :, 2] = 255
    return Block(
        [lsl.Marker(at, f"t{at}") for at in range(count)], list(pictures), 100, 0.2
    )


def drawn(display):
    red, green, blue = ImageGrab.grab((512, 330, 513, 331), xdisplay=display).getpixel(
        (0, 0)
    )
    return red / 5 if (green, blue) == (0, 255) else None


@contextmanager
def presenter(rate, headless=False):
    display = Display(rate, 0.3, 256, 0, fullscreen=True, headless=headless)
    with closing(Child("presenter", stage.serve, display, "tested")) as child:
        timing = child.receive()
        (found,) = lsl.library().resolve_byprop("source_id", "tested", timeout=10)
        yield child, timing, lsl.open_inlet(found)


def accept_warning(inlet):
    assert inlet.pull_sample(1.5) == (None, None), (
        "flashed before the warning was accepted"
    )
    press("space")


def reply(child, n_waits):
    for _ in range(n_waits):
        assert [child.receive(), child.receive()] == [Waiting(True), Waiting(False)]
    return child.receive()


def test_markers_match_what_psychopy_draws(xvfb):
    with presenter(2) as (child, timing, inlet):
        assert not timing.vsync
        assert timing.frames_per_image == 30
        child.send(numbered_block(15))
        accept_warning(inlet)
        seen, stamps = [], []
        for _ in range(15):
            (text,), stamp = inlet.pull_sample(10)
            # The X server draws a little later.
            time.sleep(max(0, stamp + 0.15 - lsl.now()))
            seen.append((text, drawn(xvfb)))
            stamps.append(stamp)
        done = reply(child, n_waits=1)
        wait_until(lambda: drawn(xvfb) is None, 5)
    assert seen == [(f"{at}:t{at}", at) for at in range(15)]
    assert np.median(np.diff(stamps)) == pytest.approx(0.5, abs=0.05)
    np.testing.assert_allclose(done.durations[:-1], np.diff(stamps), atol=0.05)
    assert not done.stopped


def test_space_pauses_and_escape_stops(xvfb):
    with presenter(5) as (child, _, inlet):
        child.send(numbered_block(50))
        accept_warning(inlet)
        texts = [inlet.pull_sample(10)[0][0]]
        press("space")
        while text := inlet.pull_sample(1.5)[0]:
            texts += text
        assert len(texts) < 10
        assert drawn(xvfb) is None
        press("space")
        texts += inlet.pull_sample(10)[0]
        press("Escape")
        done = reply(child, n_waits=2)
        texts += [text for (text,) in inlet.pull_chunk(0.3)[0]]
        wait_until(lambda: drawn(xvfb) is None, 5)
        assert done.stopped
        assert texts == [f"{at}:t{at}" for at in range(len(done.durations))]
        assert len(texts) < 20
        child.send(numbered_block(5))
        assert child.receive().durations == []


def test_space_after_the_last_image_holds_back_the_next_block(xvfb):
    with presenter(5) as (child, _, inlet):
        child.send(numbered_block(1))
        accept_warning(inlet)
        reply(child, n_waits=1)
        inlet.flush()
        press("space")
        time.sleep(0.3)
        child.send(numbered_block(1))
        assert inlet.pull_sample(1.5) == (None, None)
        press("space")
        assert inlet.pull_sample(10)[0] == ["0:t0"]


class Monitor(NoScreen):
    """Flips take 2.5 ms of a clock of its own, and with a refresh rate then wait for it."""

    def __init__(self, monkeypatch, refresh_rate=None):
        self.now, self.refresh_rate = 0.0, refresh_rate
        monkeypatch.setattr(frames, "time", self)

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def flip(self, on_flip=None):
        self.now += 0.0025
        if self.refresh_rate:
            self.now = np.ceil(self.now * self.refresh_rate) / self.refresh_rate


@pytest.mark.parametrize(
    ("refresh_rate", "n_frames"), [(30, 5), (60, 10), (144, 24), (240, 40)]
)
def test_frames_are_counted_at_the_measured_rate(monkeypatch, refresh_rate, n_frames):
    timing = measure_timing(Monitor(monkeypatch, refresh_rate), 6)
    assert timing.vsync
    assert (timing.refresh_rate, timing.frames_per_image) == pytest.approx(
        (refresh_rate, n_frames)
    )


def test_a_fast_renderer_does_not_pass_for_a_monitor(monkeypatch):
    assert not measure_timing(Monitor(monkeypatch), 10).vsync


def test_luminance_is_evened_out():
    random = np.random.default_rng(0)
    ranges = [(0, 1), (0, 60), (0, 256), (200, 256), (255, 256)]
    pictures = [random.integers(*levels, (30, 50, 3), np.uint8) for levels in ranges]
    evened, background = prepare(pictures, True)
    light = [
        np.mean((picture / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]) for picture in evened
    ]
    np.testing.assert_allclose(light, (background / 255) ** 2.2, rtol=0.04)
    assert np.corrcoef(evened[1][10:40].ravel(), pictures[1].ravel())[0, 1] > 0.99
    np.testing.assert_array_equal(prepare(pictures, False)[0][2][10:40], pictures[2])
