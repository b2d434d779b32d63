"""Inputs for speed.py that nothing was tuned on: generated, or cut at random from NWPU."""

from contextlib import closing

import av
import numpy as np
from common import data_folder
from PIL import Image

from c3vision.acquisition.messages import Found
from c3vision.eeg.formats import open_recording
from c3vision.eeg.recorder import Recorder
from c3vision.session.plan import Plan
from c3vision.session.protocol import Protocol, Searching
from c3vision.session.store import EEG_FILE, SessionStore


def _scenes():
    return [Image.open(path) for path in sorted(data_folder("nwpu").glob("images/*"))]


def write_photographs(folder, count):
    """Fill a folder up to a count."""
    scenes, random = _scenes(), np.random.default_rng(count)
    folder.mkdir(parents=True, exist_ok=True)
    for at in range(len(list(folder.iterdir())), count):
        x, y = random.integers(150, size=2)
        scenes[at % len(scenes)].crop((x, y, x + 400, y + 300)).save(
            folder / f"{at}.jpg"
        )


def write_pans(path):
    """Encode two shots of 3 s at 720p, each a grainy pan over a scene."""
    random = np.random.default_rng(1)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, width=1280, height=720)
        for scene in _scenes()[40:42]:
            pixels = np.asarray(scene.resize((1600, 1000)))
            for at in range(75):
                view = pixels[at : at + 720, 3 * at : 3 * at + 1280] // 16 * 15
                grain = random.integers(5, size=(720, 1280, 1), dtype=np.uint8)
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(view + grain, "rgb24"))
                )
        container.mux(stream.encode())


def write_features(path, count, width=384):
    random = np.random.default_rng(1)
    kinds = random.integers(100, size=count)
    features = random.normal(size=(100, width))[kinds] + 2 * random.normal(
        size=(count, width)
    )
    ids = [f"{kind}/{at}" for at, kind in enumerate(kinds)]
    np.savez(path, ids=ids, features=features.astype("f4"))


def write_search(folder, bdf, model, collection):
    """Store a recording as a finished search of a collection, as if its scores were still owed."""
    recording = open_recording(bdf)
    layout, n_blocks = recording.layout, len(recording.events) // 100
    protocol = Protocol(search=Searching(blocks=n_blocks))
    plan = Plan(
        kind="search", collection=collection.path, model=model, protocol=protocol
    )
    SessionStore.make_folder(folder)
    stored = plan.keep_inputs(folder).model_dump(mode="json")
    store = SessionStore.create(
        folder, "search", Found(layout, True), layout.eeg_names, plan=stored
    )
    with closing(store), closing(Recorder(folder / EEG_FILE, layout)) as recorder:
        for _, samples, _ in recording.chunks(list(range(len(layout.names))), 2**15):
            recorder.append(samples)
        shown = recording.events[: 100 * n_blocks]
        for event in shown:
            recorder.mark(event.sample, "image")
        items = np.random.default_rng(1).choice(collection.ids, len(shown)).tolist()
        store._write(
            "INSERT INTO blocks (size, state) VALUES (100, 'done')", [()] * n_blocks
        )
        store._write(
            "INSERT INTO stimuli (serial, block, item, model, duration, sample) "
            "VALUES (?, ?, ?, 'inputs/model.npz', 0.1, ?)",
            [
                (at, at // 100 + 1, items[at], event.sample)
                for at, event in enumerate(shown)
            ],
        )
    (folder / "model.npz").write_bytes(model.read_bytes())


def write_looped(source, path, seconds):
    with av.open(path, "w") as out, av.open(source) as first:
        stream, offset = out.add_stream_from_template(first.streams.video[0]), 0
        while offset * first.streams.video[0].time_base < seconds:
            with av.open(source) as container:
                for packet in filter(lambda one: one.size, container.demux(video=0)):
                    packet.pts = packet.pts + offset
                    packet.dts = packet.dts + offset
                    packet.stream = stream
                    out.mux(packet)
            offset += first.streams.video[0].duration
