"""Training and replay on real speller EEG."""

import subprocess
from dataclasses import replace

import mne
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import column, command, read_csv, refusal, run, started

import c3vision
from c3vision.eeg.events import Classes
from c3vision.utils.tables import write_table


@pytest.fixture(scope="module")
def runs(data):
    return sorted(data.glob("eeg/bci2003_speller_64ch/sub01/*.fif"))


@pytest.fixture(scope="module")
def model(runs, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    assert "95% interval" in run("train", *runs[:4], "--out", path)
    return path


def auc(model, paths):
    rows = [row for path in paths for row in c3vision.replay(path, model)]
    return roc_auc_score([row.label for row in rows], [row.score for row in rows])


def test_four_runs_to_train_and_two_to_test(runs, model):
    assert auc(model, runs[4:]) > 0.94
    assert auc(c3vision.train(runs[:4], decoder="hdca"), runs[4:]) > 0.88


def test_shuffled_labels_give_chance(runs, tmp_path):
    tables = [tmp_path / f"{number}.csv" for number in range(4)]
    for seed, table in enumerate(tables):
        notes = mne.io.read_raw(runs[seed], verbose="error").annotations
        rows = zip(
            notes.onset,
            np.random.default_rng(seed).permutation(notes.description),
            strict=True,
        )
        table.write_text(
            "onset,event\n" + "\n".join(f"{onset},{name}" for onset, name in rows)
        )
    shuffled = c3vision.train(runs[:4], decoder="hdca", events=tables)
    assert shuffled.validation.low < 0.5 < shuffled.validation.high
    assert auc(shuffled, runs[4:]) == pytest.approx(0.5, abs=0.12)


def test_scores_use_neither_labels_nor_channel_order_nor_later_eeg(
    runs, model, tmp_path
):
    raw = mne.io.read_raw(runs[5], preload=True, verbose="error").crop(tmax=30)
    raw.reorder_channels(raw.ch_names[::-1]).rename_channels(str.upper)
    raw.annotations.rename({"target": "image", "nontarget": "image"})
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    run("replay", tmp_path / "a_raw.fif", "--model", model, "--out", tmp_path / "s.csv")
    rows, whole = read_csv(tmp_path / "s.csv"), c3vision.replay(runs[5], model)
    np.testing.assert_allclose(
        column(rows, "score")[:-6],
        [row.score for row in whole[: len(rows) - 6]],
        atol=1e-6,
    )
    assert (rows[-1]["label"], rows[-1]["score"], rows[-1]["reason"]) == (
        "",
        "",
        "the EEG breaks off",
    )


def test_raw_objects_stand_for_their_files(runs, model):
    raws = [mne.io.read_raw(path, verbose="error") for path in runs]
    trained = c3vision.train(raws[:4])
    assert trained.rate == pytest.approx(5.7, abs=0.1)
    np.testing.assert_allclose(
        [row.score for row in c3vision.replay(raws[5], trained)],
        [row.score for row in c3vision.replay(runs[5], model)],
    )
    with pytest.raises(c3vision.C3VisionError, match="given twice"):
        c3vision.train([raws[0], raws[0]])
    with pytest.raises(c3vision.C3VisionError, match="for Epochs, use"):
        c3vision.train(mne.Epochs(raws[0], verbose="error"))


def test_the_table_of_another_run_is_noticed(runs, model, tmp_path):
    notes = mne.io.read_raw(runs[5], verbose="error").annotations
    random, table = np.random.default_rng(0), tmp_path / "events.csv"

    def replayed(onsets, names):
        write_table(
            table, ["onset", "event"], zip(onsets.tolist(), names.tolist(), strict=True)
        )
        options = "--model", model, "--events", table, "--out", tmp_path / "s.csv"
        return run("replay", runs[5], *options, "--overwrite")

    own = replayed(notes.onset + 0.03, notes.description)
    assert "the AUC is 0.9" in own
    assert "heck that" not in own
    other_breaks = np.repeat(random.uniform(0, 0.5, 10).cumsum(), 60)[: len(notes)]
    assert "table is of this run" in replayed(
        notes.onset + other_breaks, notes.description
    )
    assert "may be chance" in replayed(
        notes.onset, random.permutation(notes.description)
    )


def test_a_tables_rows_count_whatever_names_the_model_knows(runs, model, tmp_path):
    other = replace(c3vision.Model.load(model), classes=Classes(("202",), ("7",)))
    (table := tmp_path / "e.csv").write_text(
        "onset,Picture,Target\n3,a.jpg,TRUE\n4,b.jpg,\n5,c.jpg,FALSE"
    )
    rows = c3vision.replay(runs[5], other, events=table)
    assert [(row.item, row.label) for row in rows] == [
        ("a.jpg", 1),
        ("b.jpg", None),
        ("c.jpg", 0),
    ]
    table.write_text("onset,item,condition\n3,a.jpg,upright\n4,,key press")
    assert [row.item for row in c3vision.replay(runs[5], other, events=table)] == [
        "a.jpg"
    ]
    raw = mne.io.read_raw(runs[5], verbose="error")
    raw.annotations.rename({"target": "202", "nontarget": "7"}).append(1, 0, "target")
    assert len(c3vision.replay(raw, other)) == 540, "the cue is no stimulus"
    with pytest.raises(c3vision.C3VisionError, match=r"e\.csv has no events named"):
        c3vision.train(runs[5], options=c3vision.ReadOptions(table))


def test_a_model_remembers_its_event_names(data, tmp_path):
    recording = data / "formats/gdf/data_sample_8ch.gdf"
    assert "'33285' (100)" in refusal("train", recording, "--out", tmp_path / "m")
    run(
        "train",
        recording,
        "--target",
        33285,
        "--nontarget",
        33286,
        "--out",
        tmp_path / "m",
    )
    assert sum(row.label for row in c3vision.replay(recording, tmp_path / "m")) == 100


def test_a_weak_calibration_is_called_so(data):
    assert (
        "too weak to search with"
        in c3vision.train(sorted(data.glob("eeg/muse*/*/*.fif"))).summary()
    )


def test_channels_that_do_not_match(data, model, tmp_path):
    other = data / "eeg/gtec_speller_8ch/sub01/run01_raw.fif"
    assert "lacks 56 of the model's 64 channels" in refusal(
        "replay", other, "--model", model, "--out", tmp_path / "s"
    )
    assert not list(tmp_path.iterdir())


def test_played_through_lsl_it_scores_alike(runs, model, tmp_path):
    play = command("replay", runs[5], "--lsl", "--speed", 15, "--wait")
    decode = command(
        "decode", "--model", model, "--out", tmp_path / "s", "--seconds", 11
    )
    with started(play, stderr=subprocess.PIPE) as player:
        player.stderr.readline()
        subprocess.run(decode, check=True)
    live, offline = read_csv(tmp_path / "s/scores.csv"), c3vision.replay(runs[5], model)
    np.testing.assert_array_equal(column(live, "label"), [row.label for row in offline])
    np.testing.assert_allclose(
        column(live, "score"), [row.score for row in offline], atol=1e-3
    )
    np.testing.assert_allclose(
        column(live, "score"),
        [row.score for row in c3vision.replay(tmp_path / "s")],
        atol=1e-6,
    )
