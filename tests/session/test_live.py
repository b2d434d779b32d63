"""Sittings as users run them: real processes, over real LSL."""

import os
import subprocess
import sys

import mne
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score
from support import (
    assert_replay_is_live,
    column,
    command,
    read_csv,
    refusal,
    run,
    started,
    write_protocol,
)

from c3vision import lsl


def test_calibration(calibration, tmp_path):
    session, log = calibration
    rows = read_csv(session / "scores.csv")
    assert len(rows) == 280
    assert all(
        (row["label"] == "1") == row["item"].startswith("tanks/") for row in rows
    )
    assert [row["reason"] for row in rows[:140]] == ["no model yet"] * 140
    assert "Block 4 of 4. The targets ranked" in log
    assert "simulated" in log
    assert "simulated: finished, 4 of" in run("status", session)
    assert_replay_is_live(session)

    raw = mne.io.read_raw(session / "recording.vhdr", verbose="error")
    assert (raw.info["sfreq"], len(raw.ch_names), raw.ch_names[:2]) == (
        2048,
        73,
        ["Trig1", "Fp1"],
    )
    stimuli = raw.annotations[
        np.char.startswith(raw.annotations.description, "Stimulus")
    ]
    np.testing.assert_allclose(stimuli.onset, column(rows, "onset"), atol=1e-5)
    assert np.median(np.diff(stimuli.onset)) == pytest.approx(0.1, abs=0.002)
    assert os.name == "nt" or session.stat().st_mode & 0o077 == 0


def test_search_with_a_simulator_of_its_own(collection, calibration, tmp_path):
    pylsl = lsl.library()
    protocol = write_protocol(tmp_path / "p.toml", blocks=2, block_size=80)
    simulate = command(
        "simulate",
        collection.path,
        "--target",
        "boats",
        "--difficulty",
        "easy",
        "--seconds",
        100,
    )
    search = command(
        "search", collection.path, "--model", calibration[0], "--out", tmp_path / "s"
    )
    with started(simulate, stdout=subprocess.PIPE) as simulator:
        try:
            simulator.stdout.readline()
            with started([*search, "--protocol", protocol, "--headless"]) as searcher:
                markers, scores = (
                    lsl.open_inlet(pylsl.resolve_byprop("name", name, timeout=60)[0])
                    for name in (lsl.MARKER_STREAM, lsl.SCORE_STREAM)
                )
                published = np.array([scores.pull_sample(20)[0] for _ in range(100)])
                texts = [text for (text,) in markers.pull_chunk(0.0)[0]]
        finally:
            simulator.kill()
    assert searcher.returncode == 0
    rows = read_csv(tmp_path / "s/scores.csv")
    np.testing.assert_array_equal(
        published[:, 0], column(rows, "score")[published[:, 1].astype(int)]
    )
    assert len(texts) > 90 and not any(
        "boats" in text or ".jpg" in text for text in texts
    )
    assert {row["label"] for row in rows} == {""}
    assert (
        roc_auc_score(
            [row["item"].startswith("boats/") for row in rows], column(rows, "score")
        )
        > 0.6
    )
    assert (
        sorted(row["item"] for row in read_csv(tmp_path / "s/ranking.csv"))
        == collection.ids
    )
    assert_replay_is_live(tmp_path / "s")


@pytest.mark.timeout(420)
def test_demo_with_no_screen(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    headless = [] if sys.platform == "linux" else ["--headless"]
    log = run("demo", "--out", tmp_path, "--difficulty", "easy", *headless)
    ranking = read_csv(tmp_path / "search/ranking.csv")
    hits = [row["item"].startswith("airplanes/") for row in ranking]
    assert average_precision_score(hits, -column(ranking, "rank")) > 0.8
    assert "EEG alone (simulated): precision" in log
    with Image.open(tmp_path / "result.png") as sheet:
        assert sheet.width > 1000


def test_refusals_leave_nothing_behind(collection, calibration, tmp_path):
    (tmp_path / "empty").mkdir()
    out, model = tmp_path / "out", calibration[0]
    before = (model / "scores.csv").read_bytes()
    calibrate = ["calibrate", collection.path, "--headless", "--target"]
    assert "no images or videos in" in refusal(
        "index", tmp_path / "empty", "--out", out
    )
    assert "no LSL stream of type EEG" in refusal(*calibrate, "tanks", "--out", out)
    assert "subfolders: airplanes, boats" in refusal(*calibrate, "cats", "--out", out)
    assert "already exists" in refusal(*calibrate, "tanks", "--out", model)
    assert "already exists" in refusal("demo", "--out", model)
    assert "--overwrite" in refusal("replay", model, "--out", model / "scores.csv")
    assert "not a model" in refusal(
        "search", collection.path, "--model", model / "scores.csv", "--out", out
    )
    assert "not a collection" in refusal(
        "search", model, "--model", model, "--out", out
    )
    assert not out.exists()
    assert (model / "scores.csv").read_bytes() == before


def test_a_search_takes_its_models_rate(collection, calibration, tmp_path):
    model = calibration[0] / "model.npz"
    protocol = write_protocol(tmp_path / "p.toml", 1, 2, 10)
    settings = protocol.read_text()
    options = (
        "--model",
        model,
        "--protocol",
        protocol,
        "--simulate",
        "boats",
        "--headless",
    )
    for rate, line in (10, ""), (5, "rate = 5"):
        protocol.write_text(settings.replace("rate = 10", line))
        log = run(
            "search", collection.path, *options, "--out", out := tmp_path / str(rate)
        )
        onsets = column(read_csv(out / "scores.csv"), "onset")
        assert np.median(np.diff(onsets)) == pytest.approx(1 / rate, abs=0.01)
        assert ("will do worse" in log) == bool(line)
