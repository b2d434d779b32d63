"""Helpers that several test modules share."""

import csv
import logging
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from unittest import mock

import numpy as np
import psutil
import pytest

import c3vision
from c3vision import cli
from c3vision.session.store import SessionStore


def command(*arguments):
    return [sys.executable, "-m", "c3vision", *map(str, arguments)]


def run(*arguments):
    """Run a command that should succeed, and return all that it printed."""
    result = subprocess.run(
        command(*arguments), capture_output=True, encoding="utf-8", errors="replace"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


@contextmanager
def started(arguments, **options):
    """Run a program in the background: wait for it on success, and kill it on failure."""
    with psutil.Popen(arguments, text=True, **options) as process:
        try:
            yield process
            process.wait(60)
        except BaseException:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            raise


def refusal(*arguments):
    """Run a command that should fail with one line, and return the line."""
    result = subprocess.run(
        command(*arguments), capture_output=True, encoding="utf-8", errors="replace"
    )
    assert result.returncode == 1, result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: ")
    return line


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def assert_replay_is_live(session):
    live, replayed = read_csv(session / "scores.csv"), c3vision.replay(session)
    scores = [np.nan if row.score is None else row.score for row in replayed]
    np.testing.assert_allclose(scores, column(live, "score"), atol=1e-6)
    assert [(row.item, row.reason) for row in replayed] == [
        (row["item"], row["reason"]) for row in live
    ]


def stimuli(session):
    """What a session has stored so far, read as the console reads it."""
    if not (session / "recording.vhdr").exists():
        return []
    with closing(SessionStore.open(session)) as store:
        return store.stimuli()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def press(key):
    subprocess.run(["xdotool", "mousemove", "500", "400", "key", key], check=True)


def clustered_collection(folder, sizes, seed=0):
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(sizes)), sizes)
    features = random.normal(size=(len(sizes), 32))[group] + 0.7 * random.normal(
        size=(len(group), 32)
    )
    np.savez(
        folder / "features.npz",
        ids=[f"{g}/{at}" for at, g in enumerate(group)],
        features=features,
    )
    return c3vision.index([], folder / "collection", features=folder / "features.npz")


def planted_epochs(n_trials=600, n_channels=12, n_times=40, size=1.0, seed=0):
    """Correlated noise, and in each target a bump at 450 ms with a known pattern."""
    head, random = np.random.default_rng(99), np.random.default_rng(seed)
    pattern = head.normal(size=n_channels)
    mixing = head.normal(size=(n_channels, n_channels)) / n_channels**0.5 + np.eye(
        n_channels
    )
    y = random.random(n_trials) < 0.2
    X = mixing @ random.normal(size=(n_trials, n_channels, n_times))
    X[y] += size * np.outer(
        pattern, np.exp(-0.5 * ((np.arange(n_times) / 40 - 0.44) / 0.05) ** 2)
    )
    return X, y, pattern


def write_protocol(path, blocks=3, targets=5, block_size=30, **presentation):
    """A protocol of a few seconds a block."""
    shown = {
        "rate": 10,
        "fixation": 0.3,
        "preview": 0.1,
        "rest": 0.1,
        "wait_for_key": "false",
    }
    shown |= {"block_size": block_size, "image_size": 200, **presentation}
    lines = ["[presentation]", *(f"{key} = {value}" for key, value in shown.items())]
    lines += ["[calibration]", f"blocks = {blocks}", f"targets_per_block = {targets}"]
    path.write_text(
        "\n".join([*lines, "[search]", f"blocks = {blocks}", "stop_early = false"])
    )
    return path


def run_here(*arguments):
    """Run a command in this process, which is quicker; give its error, or None."""
    logger = logging.getLogger("c3vision")
    with (
        mock.patch.object(sys, "argv", ["c3vision", *map(str, arguments)]),
        mock.patch.multiple(logger, handlers=[], propagate=True, level=logger.level),
        mock.patch("c3vision.cli.gc"),
        pytest.raises(SystemExit) as ended,
    ):
        cli.main()
    return ended.value.code or None
