"""A 30-minute search at 2048 Hz and 10 Hz, in PsychoPy and with the console open.

Run it under `xvfb-run`; it needs xdotool. The EEG is the simulator's, with EX8 numbering
the samples. An argument shortens it to that many minutes.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from common import C3VISION, c3vision_command, print_header, print_row

import c3vision
from c3vision.session.control import send_command
from c3vision.session.monitor import Monitor
from c3vision.session.store import SessionStore
from c3vision.simulation.amplifier import Amplifier, Simulation
from c3vision.simulation.chips import draw_chips

PROTOCOL = """
[presentation]
rate = 10
rest = 1
fixation = 0.5
wait_for_key = false
[calibration]
blocks = 2
targets_per_block = 8
[search]
blocks = 1000
stop_early = false
"""


def numbered(amplifier):
    outlet, sent = amplifier._outlet, [0]

    def push_chunk(chunk, stamp):
        chunk[:, -1] = sent[0] + np.arange(len(chunk))
        sent[0] += len(chunk)
        outlet.push_chunk(chunk, stamp)

    amplifier._outlet = SimpleNamespace(push_chunk=push_chunk)
    return amplifier


def main(folder, minutes):
    draw_chips(folder / "images", 400)
    collection = c3vision.index(folder / "images", folder / "collection")
    (folder / "p.toml").write_text(PROTOCOL)
    shared = [collection.path, "--protocol", folder / "p.toml"]
    session = folder / "search"
    c3vision_command(
        "calibrate",
        *shared,
        "--target",
        "tanks",
        "--simulate",
        "--headless",
        "--out",
        folder / "model",
    )
    amplifier = numbered(
        Amplifier(Simulation.looking_for(collection, ["boats"], "typical"))
    )
    done = threading.Event()
    (streaming := threading.Thread(target=amplifier.run, args=[done.is_set])).start()
    search = psutil.Popen(
        [*C3VISION, "search", *shared, "--model", folder / "model", "--out", session]
    )
    while not (session / "recording.vhdr").exists():
        time.sleep(1)
    time.sleep(3)
    subprocess.run(["xdotool", "mousemove", "300", "300", "key", "space"], check=True)
    console = psutil.Popen([*C3VISION, "console", session])
    recorder, presenter = sorted(
        (c for c in search.children() if "spawn_main" in " ".join(c.cmdline())),
        key=lambda c: c.pid,
    )
    processes = {
        "session": search,
        "recorder": recorder,
        "presenter": presenter,
        "console": console,
    }
    memory = []
    for _ in range(minutes * 6):
        time.sleep(10)
        memory.append(
            [process.memory_info().rss / 1e6 for process in processes.values()]
        )
    send_command(session, "stop")
    search.wait()
    console.kill()
    done.set()
    streaming.join()

    stimuli = Monitor(session).progress().stimuli
    recording = SessionStore.open(session).recording()
    numbers = np.concatenate(
        [chunk[:, 0] for _, chunk, _ in recording.chunks([72], 100_000)]
    )
    live = [shown.score.value for shown in stimuli if shown.score.value is not None]
    replayed = [row.score for row in c3vision.replay(session) if row.score is not None]
    print_header(
        "samples",
        "lost or repeated",
        "gaps declared",
        "images",
        "markers lost",
        "late or short",
        "replay against live",
    )
    print_row(
        len(numbers),
        np.count_nonzero(np.diff(numbers) != 1),
        len(recording.breaks) - 1,
        len(stimuli),
        sum(shown.sample is None for shown in stimuli),
        sum(bool(shown.timing) for shown in stimuli),
        f"{np.abs(np.subtract(live, replayed)).max():.0e}",
    )
    print_header("median memory, MB", *processes)
    for part, values in zip(
        ["second", "fourth", "last"],
        np.array_split(np.array(memory), 6)[1::2],
        strict=True,
    ):
        print_row(
            f"{part} sixth", *(f"{value:.0f}" for value in np.median(values, axis=0))
        )


if __name__ == "__main__":
    os.environ["C3VISION_LSL_SESSION"] = secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 30)
