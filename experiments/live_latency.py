"""From an epoch's last sample to its published score, over real LSL. About 2.5 min.

`c3vision decode` and MNE-LSL with pyRiemann take turns on the same simulated stream:
64 channels at 2048 Hz in chunks of 32, with about 10 images a second. The time runs from
sending the chunk to receiving the score, so it includes LSL's two hops.
"""

import os
import secrets
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from common import C3VISION, print_header, print_row

from c3vision import lsl
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.eeg.channels import BIOSEMI64
from c3vision.eeg.epochs import Epocher
from c3vision.simulation.viewer import SFREQ, Viewer
from c3vision.utils.processes import sleep_until

CHUNK, SECONDS, WARM_UP = 32, 60, 10
# An image early in every sixth chunk; its last sample, at 0.975 s, is 62 chunks later.
EVERY, LAST = 6, 62


def peer():
    from eeg_peer import xdawn
    from mne_lsl.lsl import StreamInfo, StreamOutlet
    from mne_lsl.stream import EpochsStream, StreamLSL

    random = np.random.default_rng(0)
    decoder = xdawn().fit(random.normal(size=(200, 64, 40)), np.arange(200) % 2)
    outlet = StreamOutlet(
        StreamInfo(lsl.SCORE_STREAM, "Scores", 1, 0, "float64", "peer")
    )
    stream = StreamLSL(3, name="bench").connect(acquisition_delay=0.001)
    stream.set_channel_types({"Trig1": "stim"}, on_unit_change="ignore").filter(
        0.5, 16, picks="eeg"
    )
    epochs = EpochsStream(
        stream, 4, 1, "Trig1", tmin=0, tmax=0.975, baseline=None, picks="eeg"
    )
    epochs.connect(acquisition_delay=0.001)
    while True:
        if count := epochs.n_new_epochs:
            for score in decoder.decision_function(
                epochs.get_data(min(count, 4))[..., ::51]
            ):
                outlet.push_sample(np.array([score]))
        time.sleep(0.0005)


def measure(name, command, eeg):
    labels = [*BIOSEMI64, "Trig1"]
    outlet = lsl.eeg_outlet(
        "bench", labels, ["eeg"] * 64 + ["stim"], SFREQ, secrets.token_hex(4)
    )
    markers = lsl.irregular_outlet(
        "bench-markers", "Markers", ["m"], "string", secrets.token_hex(4)
    )
    due, arrived = [], []

    def listen():
        inlet = lsl.open_inlet(
            lsl.library().resolve_byprop("name", lsl.SCORE_STREAM)[0]
        )
        while inlet.pull_sample(5 if arrived else 30)[0]:
            arrived.append(time.perf_counter())

    def cpu_seconds():
        return sum(
            sum(p.cpu_times()[:2]) for p in [process, *process.children(recursive=True)]
        )

    process = psutil.Popen(command)
    (listener := threading.Thread(target=listen)).start()
    began, origin, first = time.perf_counter(), lsl.now(), WARM_UP * SFREQ // CHUNK
    n_chunks = first + SECONDS * SFREQ // CHUNK
    for number in range(n_chunks + LAST + 1):
        chunk = np.zeros((CHUNK, 65), np.float32)
        chunk[:, :64] = eeg[number * CHUNK % len(eeg) :][:CHUNK]
        sleep_until(began + (number + 1) * CHUNK / SFREQ)
        if number == first:
            cpu = cpu_seconds()
        if first <= number < n_chunks and number % EVERY == 0:
            chunk[1:6, 64] = 1
            markers.push_sample(["image"], origin + (number * CHUNK + 1) / SFREQ)
        if first <= number - LAST < n_chunks and (number - LAST) % EVERY == 0:
            due.append(time.perf_counter())
        outlet.push_chunk(chunk, origin + ((number + 1) * CHUNK - 1) / SFREQ)
    cpu = (cpu_seconds() - cpu) / (SECONDS + 1)
    listener.join()
    process.kill()
    if len(arrived) != len(due):
        sys.exit(
            f"{name} scored {len(arrived)} of {len(due)} images, so its times cannot "
            "be paired."
        )
    median, worst = np.percentile(np.subtract(arrived, due) * 1000, [50, 99])
    print_row(name, len(due), f"{median:.1f} ms", f"{worst:.1f} ms", f"{cpu:.1%}")


def main(folder):
    os.environ["C3VISION_LSL_SESSION"] = secrets.token_hex(8)
    (folder / "lsl.cfg").write_text(lsl.local_config())
    os.environ["LSLAPICFG"] = str(folder / "lsl.cfg")  # For MNE-LSL's own liblsl.
    eeg = Viewer(seed=0).render((WARM_UP + SECONDS + 5) * SFREQ).astype(np.float32)
    training = TrainingSet(Recipe("extended"), BIOSEMI64)
    epocher = Epocher(training.recipe.settings, SFREQ)
    for key in range(600):
        epocher.add_onset(key, key * 200)
    for epoch in epocher.push(eeg):
        training.add(epoch.data, epoch.key % 20 == 0, epoch.key // 100)
    training.fit().save(folder / "model")
    print_header("decoder", "images", "median", "99th percentile", "of one core")
    measure("c3vision decode", [*C3VISION, "decode", "--model", folder / "model"], eeg)
    measure("MNE-LSL with pyRiemann", [sys.executable, __file__, "peer"], eeg)


if __name__ == "__main__":
    if sys.argv[1:] == ["peer"]:
        peer()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
