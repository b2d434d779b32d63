"""Whatever happens to a sitting, it is not lost. Real processes, over real LSL."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import mne
import numpy as np
import psutil
import pytest
from amplifiers import SFREQ, Headset
from support import (
    assert_replay_is_live,
    command,
    read_csv,
    refusal,
    run,
    stimuli,
    wait_until,
    write_protocol,
)

from c3vision import Model
from c3vision.session.control import send_command
from c3vision.session.monitor import Monitor

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and limits")


@pytest.fixture
def headset():
    with Headset() as headset:
        yield headset


@pytest.fixture
def sitting(collection, small_model, tmp_path):
    @contextmanager
    def start(kind, blocks=2, rest=0.1, most_bytes=None):
        def set_up():
            import resource

            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
            if most_bytes:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        protocol = write_protocol(
            tmp_path / "p.toml", blocks=blocks, block_size=25, rest=rest
        )
        what = (
            ["--target", "tanks"] if kind == "calibrate" else ["--model", small_model]
        )
        arguments = command(
            kind,
            collection.path,
            *what,
            "--protocol",
            protocol,
            "--headless",
            "--out",
            tmp_path / "s",
        )
        with psutil.Popen(
            arguments,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=set_up,
        ) as process:
            try:
                yield process, tmp_path / "s"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    return start


def counter(session):
    """Read the sample numbers with MNE, from the files as they lie."""
    return mne.io.read_raw(session / "recording.vhdr", verbose="error").get_data(
        "Counter"
    )[0]


def assert_sound(session):
    numbers = counter(session)
    for shown in stimuli(session):
        if shown.score.value is not None:
            assert set(np.diff(numbers[shown.sample :][: round(0.975 * SFREQ)])) == {
                1
            }, "cut across a gap"
    assert_replay_is_live(session)


def all_ended(processes):
    with suppress(psutil.NoSuchProcess):
        return all(
            not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes
        )


@pytest.mark.parametrize(
    ("seed", "kind", "victim"),
    [
        (0, "search", "session"),
        (1, "search", "recorder"),
        (2, "search", "presenter"),
        (3, "calibrate", "all"),
        (4, "search", "Ctrl+C"),
    ],
)
def test_killed_at_a_random_moment_and_resumed(sitting, headset, seed, kind, victim):
    n_blocks = 3 if kind == "calibrate" else 2
    with sitting(kind, n_blocks) as (process, session):
        wait_until(lambda: len(stimuli(session)) > 12)
        time.sleep(np.random.default_rng(seed).uniform(0, 3))
        children = process.children(recursive=True)
        recorder, presenter = sorted(
            (c for c in children if "spawn_main" in " ".join(c.cmdline())),
            key=lambda c: c.pid,
        )
        before, count = stimuli(session), headset.count
        if victim in {"all", "Ctrl+C"}:
            os.killpg(process.pid, signal.SIGKILL if victim == "all" else signal.SIGINT)
        else:
            {"session": process, "recorder": recorder, "presenter": presenter}[
                victim
            ].kill()
        log = process.communicate(timeout=20)[1]
        wait_until(lambda: all_ended(children), 10)
    assert process.returncode != 0 and "Traceback" not in log
    assert victim in {"session", "all"} or f"c3vision resume {session}" in log
    assert count - counter(session)[-1] < SFREQ

    run("resume", session, "--headless")
    after = {shown.serial: shown for shown in stimuli(session)}
    assert all(
        after[s.serial].score == s.score for s in before if s.score.value is not None
    )
    assert Monitor(session).progress().n_done == n_blocks
    assert (session / ("model.npz" if kind == "calibrate" else "ranking.csv")).exists()
    assert_sound(session)


def test_a_full_disk(sitting, headset):
    with sitting("search", 3, most_bytes=300_001) as (process, session):
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "Traceback" not in log
    assert "Free some disk space" in log.splitlines()[-1]
    assert len(counter(session)) > SFREQ
    run("resume", session, "--headless")
    assert Monitor(session).progress().n_done == 3
    assert_sound(session)


def test_a_dropout_a_clock_step_and_an_amplifier_that_goes_and_comes_back(
    sitting, headset
):
    def after(n_shown):
        wait_until(lambda: len(stimuli(session)) >= n_shown)

    with sitting("search", 4) as (process, session):
        after(8)
        headset.dropping = True
        time.sleep(1)
        headset.dropping = False
        after(35)
        headset.clock_error = 0.2
        after(75)
        headset.plugged = False
        time.sleep(5)
        headset.plugged = True
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 0, log
    assert "The EEG has stopped" in log and "The EEG is back" in log
    notes = mne.read_annotations(session / "recording.vmrk", sfreq=SFREQ).description
    assert np.char.startswith(notes, "New Segment").sum() >= 3
    rows = read_csv(session / "scores.csv")
    lost = [at for at, row in enumerate(rows) if row["reason"] == "the EEG breaks off"]
    assert len(lost) > 10
    assert all(
        rows[at]["item"] in [row["item"] for row in rows[at + 1 :]] for at in lost
    ), "shown again"
    assert_sound(session)


def test_the_operator_pauses_repeats_and_stops(sitting, headset):
    with sitting("search", 50) as (process, session):
        wait_until(lambda: len(stimuli(session)) > 3)
        send_command(session, "pause")
        time.sleep(0.7)
        n_shown = len(stimuli(session))
        assert "is running now" in refusal("resume", session)
        assert "Search: running, 0 of at most 50" in run("status", session)
        assert len(stimuli(session)) == n_shown < 25
        run("control", session, "continue")
        wait_until(lambda: len(stimuli(session)) > 30)
        send_command(session, "repeat")
        wait_until(lambda: Monitor(session).progress().n_done == 2)
        send_command(session, "stop")
        process.communicate(timeout=20)
    assert process.returncode == 0
    first, discarded, repeated = (
        [row for row in read_csv(session / "scores.csv") if row["block"] == n]
        for n in "123"
    )
    assert (
        len({row["item"] for row in first if row["score"]})
        == len(first)
        == len(repeated)
        == 25
    )
    assert {(row["score"], row["reason"]) for row in discarded} == {
        ("", "its block was repeated")
    }
    assert [row["item"] for row in discarded] == [
        row["item"] for row in repeated[: len(discarded)]
    ]
    assert "is not running" in refusal("control", session, "stop")
    assert_sound(session)


def test_the_last_block_of_a_calibration_can_be_repeated(sitting, headset):
    with sitting("calibrate", 2, rest=2) as (process, session):
        wait_until(lambda: stimuli(session) and Monitor(session).progress().n_done == 2)
        send_command(session, "repeat")
        process.communicate(timeout=40)
    assert {shown.score.reason for shown in stimuli(session)[25:50]} == {
        "its block was repeated"
    }
    assert len(stimuli(session)) == 75
    assert Model.load(session).validation.n_targets == 10
