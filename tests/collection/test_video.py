import tracemalloc
from contextlib import closing

import av
import numpy as np
import pytest
from clips import draw_shot, draw_shots, write_video
from hypothesis import given
from hypothesis import strategies as st
from support import column, read_csv, refusal, run

import c3vision
from c3vision.collection.video import classifiers, signatures, transcripts, words
from c3vision.collection.video.playback import play
from c3vision.collection.video.shots import _with_margins
from c3vision.triage.verdicts import VerdictLog


def boundaries(path, *arguments):
    return [
        (shot.transition, round(shot.start, 2))
        for shot in c3vision.find_shots(path, *arguments)[1:]
    ]


def test_the_command_writes_contiguous_shots(tmp_path):
    path = write_video(tmp_path / "a.mp4", draw_shots(30, 12, 250, 20))
    run("shots", path, "--out", tmp_path / "shots.csv")
    rows = read_csv(tmp_path / "shots.csv")
    assert [row["transition"] for row in rows] == ["start", "cut", "cut", "cut"]
    assert column(rows, "start") == pytest.approx([0, 1.2, 1.68, 11.68])
    assert column(rows, "end") == pytest.approx([1.2, 1.68, 11.68, 12.48], abs=0.04)


@pytest.mark.parametrize("detector", ["network", "knn"])
def test_a_dissolve_is_marked_once(tmp_path, detector):
    first, second = draw_shot(1, 70), draw_shot(2, 70)
    shares = np.linspace(0, 1, 16)[:, None, None, None]
    second[:16] = first[-16:] * (1 - shares) + second[:16] * shares
    ((kind, time),) = boundaries(
        write_video(tmp_path / "a.mp4", [*first[:-16], *second]), detector
    )
    assert (kind, time) == ("dissolve", pytest.approx(62 / 25, abs=0.25))


def test_flashes_are_no_cuts_and_a_fade_is_one_boundary(tmp_path):
    frames = draw_shots(120, 80)
    frames[40] += 120
    frames[60:62] = 255
    frames *= np.interp(
        range(200),
        [0, 5, 15, 105, 117, 123, 135, 185, 195],
        [0, 0, 1, 1, 0, 0, 1, 1, 0],
    )[:, None, None, None]
    assert boundaries(write_video(tmp_path / "a.mp4", frames)) == [
        ("fade", pytest.approx(4.8, abs=0.1))
    ]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_frame_has_its_own_time(tmp_path, name):
    frames = draw_shots(40, 40, 40)
    times = np.cumsum([0] + [0.02] * 39 + [0.3] * 40 + [0.05] * 40)
    collection = c3vision.index(
        write_video(tmp_path / name, frames, times), tmp_path / "c"
    )
    spans = np.array([item.span for item in collection.items])
    assert spans[:, 0] == pytest.approx(times[::40], abs=0.002)
    assert spans[-1, 1] > times[-1]
    for item, frame in zip(collection.ids, frames[20::40], strict=True):
        assert abs(np.asarray(collection.picture(item, 192)) - frame).mean() < 6
        assert len(list(play(collection, item, 99))) == 40


def test_recordings_that_were_joined(tmp_path):
    parts = [
        write_video(tmp_path / f"{seed}.ts", draw_shot(seed, 100)) for seed in (1, 2)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    collection = c3vision.index(tmp_path / "a.ts", tmp_path / "c")
    assert [item.span[0] for item in collection.items] == pytest.approx(
        [0, 4], abs=0.05
    )
    assert (
        abs(
            np.asarray(collection.picture(collection.ids[1], 192))
            - draw_shot(2, 100)[50]
        ).mean()
        < 6
    )


def test_damaged_files_give_what_is_intact(tmp_path, chips, caplog):
    whole = write_video(
        tmp_path / "whole.mkv", draw_shots(50, 50, 150), tones=[440] * 250
    ).read_bytes()
    (folder := tmp_path / "in").mkdir()
    (folder / "cut.mkv").write_bytes(whole[: len(whole) * 6 // 10])
    (folder / "empty.mp4").touch()
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile cut.mkv\n")
    (folder / "photo.jpg").write_bytes((chips / "boats/000.jpg").read_bytes())
    collection = c3vision.index(folder, tmp_path / "c")
    assert [item.span[0] for item in collection.items[:-1]] == [0, 2, 4]
    assert collection.items[3] == c3vision.Item("photo.jpg", folder / "photo.jpg")
    assert "cut.mkv is damaged: it ends at" in caplog.text
    assert [row["item"] for row in read_csv(tmp_path / "c/skipped.csv")] == [
        "empty.mp4",
        "list.mp4",
    ]
    assert "empty.mp4 cannot be read" in refusal(
        "shots", folder / "empty.mp4", "--out", tmp_path / "s.csv"
    )


def test_a_long_take_is_several_items_and_neighbours_are_linked(tmp_path):
    path = write_video(tmp_path / "a.mp4", draw_shots(150, *[10] * 30))
    collection = c3vision.index(path, tmp_path / "c", longest_shot=2.5)
    assert [item.span for item in collection.items[:3]] == [(0, 2), (2, 4), (4, 6)]
    assert (collection.graph.diagonal(1) > 0.09).all()


def test_memory_does_not_grow_with_the_frames(tmp_path):
    peaks = []
    for repeats in 6, 36:
        path = write_video(
            tmp_path / f"{repeats}.avi",
            [*draw_shots(100, 100)] * repeats,
            codec="mpeg4",
        )
        tracemalloc.start()
        assert len(c3vision.find_shots(path)) == 2 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Keeping even the miniatures would add 20 MB; the threads account for a few.
    assert peaks[1] < peaks[0] + 8e6


@given(st.integers(1, 700))
def test_runs_hold_each_frame_once(n_frames):
    runs = _with_margins(iter(np.arange(n_frames)))
    inner = [run[signatures.MARGIN : -signatures.MARGIN] for run in runs]
    assert np.concatenate(inner).tolist() == list(range(n_frames))


@pytest.mark.parametrize(("lag", "n_features"), [(5, 90), (10, 380)])
def test_the_papers_features(lag, n_features):
    frames = np.full(
        (2 * signatures.MARGIN + 1, 3, signatures.HEIGHT, signatures.WIDTH),
        30,
        np.uint8,
    )
    frames[signatures.MARGIN :, 0] = 200
    (features,) = signatures.chi_square_features(frames, lag)
    assert len(features) == n_features
    # Of the three channels one changes wholly, between any frame before and any after.
    assert np.sort(features)[-2 * lag**2 :] == pytest.approx(1 / 3)
    assert np.count_nonzero(features) == 2 * lag**2


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--detector", "knn"],
        ["--detector", "knn", "--reduction", "random", "--lag", 5],
    ],
)
def test_training_on_ones_own_videos(tmp_path, options):
    path = write_video(tmp_path / "own.mp4", draw_shots(*[20] * 25))
    assert "own.shots.csv" in refusal("train-shots", path, "--out", tmp_path / "d")
    rows = "".join(f"{0.8 * at:.1f};{0.8 * at + 0.8:.1f}\n" for at in range(25))
    (tmp_path / "own.shots.csv").write_text("Start;End\n" + rows.replace(".", ","))
    run("train-shots", path, "--out", tmp_path / "d", *options)
    other = write_video(
        tmp_path / "other.mp4", [*draw_shot(90, 40), *draw_shot(91, 40)]
    )
    assert boundaries(other, tmp_path / "d") == [("cut", 1.6)]
    assert "not a shot detector" in refusal(
        "shots", other, "--detector", other, "--out", tmp_path / "s.csv"
    )


def test_kappa_trades_recall_for_precision():
    detector = classifiers.load_detector("knn")
    frames = np.array(
        [
            signatures.miniature(av.VideoFrame.from_ndarray(f.astype("u1")))
            for f in draw_shots(*[9] * 20)
        ]
    )
    features = detector.features(frames)
    counts = [
        (
            classifiers.Neighbours(detector.arrays, kappa=k).classify(features) > 0.5
        ).sum()
        for k in (1, 6, 11)
    ]
    assert counts[0] > counts[1] > counts[2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,500\n<i>Fish</i> & chips,\nplease\n"),
        (
            "a.English.forced.SRT",
            "\ufeff\r\n1\r\n0:00:01.000-->0:00:02.5\r\n{\\an8}Fish & chips, "
            "please\r\n\r\n",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE x\n\nintro\n00:01.000 --> 00:02.500 line:80%\n<v "
            "Ann>Fish &amp; <00:02.000>chips, please\n\nNOTE y",
        ),
    ],
)
def test_subtitles_as_they_come(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "A.mp4").touch()
    assert transcripts.subtitle_files(tmp_path) == {"A.mp4": [tmp_path / name]}
    assert transcripts.read_subtitles(tmp_path / name) == [
        transcripts.Cue(1, 2.5, "Fish & chips, please")
    ]


def test_no_words_of_subtitles_are_lost(tmp_path):
    cues = ["Call\n112", "<inaudible> {sic}\n\nC:\\new 10:30:00.5", "In\n1984"]
    text = "".join(
        f"{at}\n00:00:0{at},000 --> 00:00:0{at},500\n{cue}\n\n"
        for at, cue in enumerate(cues)
    )
    (tmp_path / "a.srt").write_text(text)
    assert [
        cue.text.split() for cue in transcripts.read_subtitles(tmp_path / "a.srt")
    ] == [cue.split() for cue in cues]
    assert words.stem(words.split_words("दान, ships")) == ["दान", "ship"]


def test_verdicts_keep_their_times_when_shots_are_cut_anew(tmp_path):
    path = write_video(tmp_path / "a.mp4", draw_shots(100, 50))
    before = c3vision.index(path, tmp_path / "c")
    with closing(VerdictLog(before.path)) as log:
        log.decide(before.ids[:1], True)
    with pytest.raises(c3vision.C3VisionError, match="--longest-shot 30"):
        c3vision.index(path, before.path, longest_shot=2)
    c3vision.index(path, before.path, longest_shot=2, overwrite=True)
    run("export", before.path, "--out", tmp_path / "a.csv")
    assert [(row["start"], row["end"]) for row in read_csv(tmp_path / "a.csv")] == [
        ("0.0", "4.0")
    ]


def test_changed_subtitles_are_read_again_and_bad_ones_named(tmp_path):
    path = write_video(tmp_path / "in/a.mp4", draw_shots(50, 50))
    path.with_suffix(".srt").write_bytes(
        "1\n00:00:01,000 --> 00:00:01,900\ncafé".encode("cp1252")
    )
    assert c3vision.index(path, tmp_path / "c").transcripts(["a.mp4#0.000-2.000s"]) == [
        ""
    ]
    assert "UTF-8" in read_csv(tmp_path / "c/skipped.csv")[0]["reason"]
    path.with_suffix(".srt").write_bytes(
        "1\n00:00:01,000 --> 00:00:01,900\ncafé".encode()
    )
    collection = c3vision.index(path, tmp_path / "c")
    assert c3vision.Finder(collection).query("CAFE").ids[0] == "a.mp4#0.000-2.000s"


def test_embedded_subtitles(tmp_path):
    plain = write_video(tmp_path / "plain.mkv", draw_shots(50, 50))
    (tmp_path / "words.srt").write_text(
        "1\n00:00:02,500 --> 00:00:03,500\nHello, <b>there</b>\n"
    )
    with (
        av.open(tmp_path / "a.mkv", "w") as out,
        av.open(plain) as a,
        av.open(tmp_path / "words.srt") as b,
    ):
        streams = [out.add_stream_from_template(source.streams[0]) for source in (a, b)]
        for source, stream in zip((a, b), streams, strict=True):
            for packet in source.demux():
                if packet.size:
                    packet.stream = stream
                    out.mux(packet)
    collection = c3vision.index(tmp_path / "a.mkv", tmp_path / "c")
    assert collection.transcripts(collection.ids) == ["", "Hello, there"]


def test_real_clips(data):
    assert len(c3vision.find_shots(data / "video/friday.mp4")) == 1
    assert [kind for kind, _ in boundaries(data / "video/testvideo.mp4")] == [
        "fade",
        "fade",
        "dissolve",
    ]
