"""Whatever bytes our parsers are given, they work or say what is wrong."""

import os
import shutil
import socket
from contextlib import closing, suppress
from unittest import mock

import numpy as np
import pytest
from clips import write_news
from hypothesis import given, settings
from hypothesis import strategies as st
from rasters import TOWER, draw_scene, write_raster
from support import run_here

import c3vision
from c3vision import lsl
from c3vision.collection.video.transcripts import read_subtitles
from c3vision.eeg.actiview import ActiView
from c3vision.eeg.events import Classes, Event
from c3vision.session.protocol import Protocol
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.tables import read_table
from c3vision.utils.wide_tables import read_wide_table

N_TRIALS = int(os.environ.get("C3VISION_FUZZ_TRIALS", 6))


def damage(content, random):
    """Cut a file short, or overwrite a few bytes near its start, near its end or anywhere."""
    kind, data = random.integers(5), np.frombuffer(content, np.uint8).copy()
    if not kind:
        return content[: random.integers(len(content))]
    # Databases are mostly empty space.
    used = np.flatnonzero(data)
    places = [used[:150], used[-300:], used, used][kind - 1]
    data[random.choice(places, 4)] = random.integers(256, size=4)
    return data.tobytes()


def assert_survives_damage(folder, patterns, *commands):
    random, n_refusals = np.random.default_rng(0), 0
    for path in [path for pattern in patterns for path in sorted(folder.glob(pattern))]:
        content = path.read_bytes()
        for _ in range(N_TRIALS):
            path.write_bytes(damage(content, random))
            for command in commands:
                if error := run_here(*command):
                    assert error.startswith("Error: "), path
                    n_refusals += 1
        path.write_bytes(content)
    assert n_refusals
    assert not any(run_here(*command) for command in commands)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["video", "scene"])
def test_damaged_collections(tmp_path, kind):
    folder, out = tmp_path / "c", ["--out", tmp_path / "a.html", "--overwrite"]
    if kind == "video":
        collection = c3vision.index(write_news(tmp_path), folder)
        c3vision.learn_concepts(
            collection, {"a": dict.fromkeys(collection.ids[:3], True)}
        )
    else:
        collection = c3vision.index(
            write_raster(tmp_path / "a.tif", draw_scene()[0], **TOWER), folder, chip=128
        )
    item = collection.ids[0]
    with closing(VerdictLog(folder)) as log:
        log.decide([item], True)
    del collection
    assert_survives_damage(
        folder,
        ["*.sqlite", "*.np?"],
        ["export", folder, "--ranked", 3, *out],
        ["find", folder, "--like", item, *["ship"] * (kind == "video")],
    )


@pytest.mark.filterwarnings("ignore")
def test_damaged_sessions_and_models(calibration, tmp_path):
    folder = shutil.copytree(calibration[0], tmp_path / "s")
    out = ["--out", tmp_path / "a.csv", "--overwrite"]
    assert_survives_damage(
        folder, ["*.sqlite", "*.vhdr", "models/*2*"], ["replay", folder, *out]
    )
    assert_survives_damage(folder, ["*.sqlite"], ["status", folder])
    random, content = np.random.default_rng(0), (folder / "model.npz").read_bytes()
    for _ in range(10 * N_TRIALS):
        (folder / "model.npz").write_bytes(damage(content, random))
        with suppress(c3vision.C3VisionError):
            assert (
                c3vision.Model.load(folder).ch_names
                == c3vision.Model.load(calibration[0]).ch_names
            )


@settings(max_examples=100)
@given(st.lists(st.binary(min_size=1, max_size=40), max_size=8))
def test_actiview_bytes_in_any_packets(packets):
    with mock.patch.object(ActiView, "_check"):
        source = ActiView("actiview://localhost?eeg=2&ex=0", network=False)
    source._socket, server = socket.socketpair()
    with server, closing(source):
        chunks = [np.zeros((0, 3))]
        for packet in packets:
            server.sendall(packet)
            chunks.append(source.pull(1)[0])
    sent = b"".join(packets)
    values = [
        int.from_bytes(sent[at : at + 3], "little", signed=True)
        for at in range(0, len(sent) // 9 * 9, 3)
    ]
    np.testing.assert_array_equal(
        np.vstack(chunks) * [32, 32, 1], np.reshape(values, (-1, 3))
    )


@settings(max_examples=200)
@given(st.text() | st.text("0123456789:²٣-./ Sinf"))
def test_any_marker(text):
    marker = lsl.Marker.parse(text)
    assert marker is None or lsl.Marker.parse(str(marker)) == marker
    assert set(Classes(("1",), ("nontarget",), ()).labels(Event(0, text))) <= {
        True,
        False,
    }


PIECES = st.sampled_from(
    [
        *',;\t\n\r" =[]0-.e\0x',
        "item",
        "score",
        "1,5",
        "00:00:01,000 --> 00:00:02,000\n",
        "WEBVTT\n",
        "[search]\n",
        "blocks",
        "inf",
    ]
)


@settings(max_examples=200)
@given(st.lists(PIECES, max_size=25).map("".join))
@pytest.mark.parametrize(
    "read",
    [
        read_subtitles,
        read_wide_table,
        lambda path: read_table(path, ["score"]).numbers("score"),
        Protocol.load,
    ],
)
def test_any_text(tmp_path_factory, read, text):
    (path := tmp_path_factory.getbasetemp() / "typed").write_text(text, newline="")
    try:
        assert read(path) is not None
    except c3vision.C3VisionError as error:
        assert str(path) in str(error)
