"""Every feature, by each way of calling it, on a small, a usual and a tenfold input.

Run it as `xvfb-run uv run python experiments/speed.py PYTHON [PART...]`, where PYTHON has
torch, transformers and scenedetect. It takes 40 minutes, and 10 GB of temporary disk space.
"""

import pickle
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import decoding_speed
import numpy as np
import query_scale
import scene_scale
import speed_inputs as inputs
from common import C3VISION, best_time
from scipy import sparse
from speed_table import Table, print_heading, run, seconds

import c3vision
from c3vision.brainspace import AnovaCFS, BrainSpace, Regions, Run
from c3vision.simulation.scanner import simulate_run
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.arrays import unit
from c3vision.utils.tables import write_table


def start(table, folder):
    table.time("`--help`", "", ["--help"])
    table.add(
        "`import c3vision`",
        "Python",
        "",
        seconds(partial(run, sys.executable, "-c", "import c3vision")),
    )


def accept(collection, count):
    with closing(VerdictLog(collection.path)) as log:
        log.decide(collection.ids[:count], True)


def photographs(table, folder):
    photos, out, other, labels = (
        folder / name for name in ("photos", "c", "d", "l.csv")
    )
    for count in 30, 300, 3000:
        inputs.write_photographs(photos, count)
        size, example = f"{count} photographs", photos / "0.jpg"
        command = ["index", photos, "--out", out]
        python = partial(c3vision.index, photos, out)
        table.time(
            "index photographs",
            size,
            command,
            python,
            out=out,
            peer=("PyTorch", "pytorch_photographs", photos),
        )
        table.time(
            "index again",
            size,
            command,
            python,
            limit=("loading the network", "network", 0),
        )
        table.time(
            "index --visual sift",
            size,
            ["index", photos, "--visual", "sift", "--out", other],
            partial(c3vision.index, photos, other, visual="sift"),
            out=other,
            peer=("OpenCV with k-means", "bag_of_words", photos),
            limit=("SIFT", "sift", photos),
        )
        collection = c3vision.Collection(out)
        np.save(features := folder / "f.npy", collection.features)
        table.time(
            "find by picture",
            size,
            ["find", out, "--image", example],
            partial(c3vision.Finder(out).query, images=example),
            peer=("PyTorch", "pytorch_query", example, features),
        )
        shown = collection.ids[: max(15, count // 3)]
        write_table(
            labels,
            ["item", "concept"],
            ((item, "abc"[at % 3]) for at, item in enumerate(shown)),
        )
        table.time(
            "concepts",
            size,
            ["concepts", out, "--labels", labels],
            partial(c3vision.learn_concepts, out, labels),
            peer=("scikit-learn's stacking", "stacked_svms", out, labels),
            limit=("OpenCV's descriptions", "descriptions", out),
        )
        accept(collection, count // 3)
        table.time(
            "export a third as HTML",
            size,
            ["export", out, "--out", page := folder / "a.html"],
            out=page,
        )
        table.window(
            "photographs",
            size,
            out,
            "accept and re-rank",
            "more like this",
            f"drop a picture={example}",
            "map",
        )


def features(table, folder):
    own, out, graph, ids, scores, ranking = (
        folder / name for name in ("f.npz", "c", "g.npz", "i.npy", "s.csv", "r.csv")
    )
    random = np.random.default_rng(1)
    for count in 3000, 30_000, 300_000:
        inputs.write_features(own, count, 128)
        size = f"{count:,} items"
        table.time(
            "index --features",
            size,
            ["index", "--features", own, "--out", out],
            partial(c3vision.index, [], out, features=own),
            out=out,
            peer=count < 100_000 and ("scikit-learn's neighbours", "neighbours", own),
            limit=("FAISS", "neighbours", own),
        )
        collection = c3vision.Collection(out)
        shown = collection.ids_at(random.choice(count, 1000, False))
        values = random.normal(-0.7, 1.2, 1000)
        write_table(scores, ["item", "score"], zip(shown, values.tolist(), strict=True))
        sparse.save_npz(
            graph, sparse.csr_matrix(collection.graph, dtype=float), compressed=False
        )
        np.save(ids, collection.ids)

        def one_round(search, shown=shown, values=values):
            search.forget_scores()
            search.add_scores(shown, values)
            return search.ranking(), search.next_block()

        command = ["rank", out, "--scores", scores, "--out", ranking]
        peer = "LabelSpreading", "label_spreading", graph, ids, scores
        table.time("rank", size, command, out=ranking, peer=(*peer, ranking))
        table.time(
            "rank, and choose a block",
            size,
            None,
            partial(one_round, c3vision.Search(out)),
            peer=peer,
        )
        # Self-tuning swaps ten labels, and solves twice for each.
        for method, *settings in ("manifold", 0.99, 1), ("tag", 1 / 1.05, 21):
            table.time(
                f"rank --method {method}",
                size,
                [*command, "--method", method],
                partial(one_round, c3vision.Search(out, method=method)),
                out=ranking,
                peer=(*peer, "", *settings),
            )
        table.window(
            "features",
            size,
            out,
            "accept and re-rank",
            "more like this",
            f"export 1000={ranking}",
        )


def scenes(table, folder):
    out, found, scene, examples, shapes = (
        folder / name for name in ("c", "d", "a.tif", "e.csv", "a.gpkg")
    )
    examples.write_text("column,row\n100,100\n300,900\n700,200\n900,900\n500,500")
    for side in 1000, 3200, 10_000:
        scene_scale.generate(scene, side, seed=1)
        size = f"{side**2 / 1e6:.0f} megapixels"
        table.time(
            "index --chip 160",
            size,
            ["index", scene, "--chip", 160, "--out", out],
            partial(c3vision.index, scene, out, chip=160),
            out=out,
            peer=side < 5000 and ("PyTorch", "pytorch_chips", scene),
        )
        table.time(
            "detect",
            size,
            ["detect", out, "--examples", examples, "--out", found],
            partial(c3vision.detect, out, found, examples=examples),
            out=found,
            peer=("OpenCV's templates", "templates", scene),
        )
        table.time(
            "export 1000 chips",
            size,
            ["export", found, "--ranked", 1000, "--out", shapes],
            out=shapes,
        )
        table.time(
            "export the heat map",
            size,
            ["export", found, "--out", heat := folder / "h.tif"],
            out=heat,
        )
        table.window(
            "a scene", size, found, "accept and re-rank", f"export 1000={shapes}"
        )


def video(table, folder):
    out, path, shots, detector = (
        folder / name for name in ("c", "a.mp4", "a.shots.csv", "d.npz")
    )
    inputs.write_pans(piece := folder / "piece.mp4")
    for length in 6, 60, 600:
        inputs.write_looped(piece, path, length)
        size, limit = f"{length} s of 720p", ("decoding", "decoding", path)
        table.time(
            "shots",
            size,
            ["shots", path, "--out", shots, "--overwrite"],
            partial(c3vision.find_shots, path),
            peer=("PySceneDetect", "scenedetect_shots", path),
            limit=limit,
        )
        table.time(
            "index a video",
            size,
            ["index", path, "--out", out],
            partial(c3vision.index, path, out),
            out=out,
            peer=("PySceneDetect with PyTorch", "scenedetect_and_pytorch", path),
            limit=(
                "decoding and the network",
                "decoding_and_network",
                path,
                length // 3,
            ),
        )
        table.time(
            "train-shots",
            size,
            ["train-shots", path, "--out", detector],
            partial(c3vision.train_shots, path, detector),
            out=detector,
            limit=limit,
        )


def queries(table, folder):
    model, vectors, trec = (folder / name for name in ("lsa.pickle", "f.npy", "a.trec"))
    for count in 1000, 10_000, 100_000:
        collection, texts = query_scale.generate(out := folder / str(count), count)
        model.write_bytes(pickle.dumps(query_scale.fit_peer(texts)))
        np.save(vectors, collection.features)
        finder = c3vision.Finder(collection)
        words = " ".join(texts[7].split()[1:5])
        size = f"{count:,} shots"
        table.time(
            "find words",
            size,
            ["find", out, words, "--mode", "lsa"],
            lambda finder=finder, words=words: finder.query(words, mode="lsa").rows,
            peer=("scikit-learn's LSA", "lsa", model, words),
        )
        accept(collection, 30)
        table.time(
            "export --fill 1000",
            size,
            ["export", out, "--fill", 1000, "--out", trec],
            partial(finder.fill, collection.ids[:30]),
            out=trec,
            peer=("scikit-learn's cosines", "nearest", vectors),
            limit=("one matrix product", "product", vectors),
        )
        table.window("shots", size, out, f"words={words}", "more like this")


def eeg(table, folder):
    bdf, model, theirs, scores, epochs = (
        folder / name for name in ("a.bdf", "model", "xdawn", "s.csv", "e.npz")
    )
    decoding_speed.write_bdf(short := folder / "short.bdf")
    inputs.write_photographs(folder / "photos", 300)
    collection = c3vision.index(folder / "photos", folder / "c")
    for minutes in 1, 10, 100:
        decoding_speed.repeat_bdf(short, bdf, 60 * minutes)
        # MNE would need over 16 GB for the longest.
        size, fits = f"{minutes} min of EEG", minutes < 100
        table.time(
            "train",
            size,
            [
                "train",
                bdf,
                "--target",
                1,
                "--nontarget",
                2,
                "--out",
                model,
                "--overwrite",
            ],
            partial(c3vision.train, bdf, target=1, nontarget=2),
            peer=fits and ("MNE with pyRiemann", "mne_train", bdf, theirs),
        )
        table.time(
            "replay a BDF",
            size,
            ["replay", bdf, "--model", model, "--out", scores],
            partial(c3vision.replay, bdf, model),
            out=scores,
            peer=fits and ("MNE with pyRiemann", "mne_replay", bdf, theirs),
        )
        inputs.write_search(session := folder / f"s{minutes}", bdf, model, collection)
        _session(table, folder, session, size, fits and theirs)
    random = np.random.default_rng(1)
    for count in 300, 3000, 30_000:
        y = random.random(count) < 0.1
        X = random.normal(size=(count, 64, 40)) + 0.1 * y[:, None, None]
        np.savez(epochs, X=X, y=y)
        for estimator in c3vision.HDCA(), c3vision.ExtendedHDCA():
            name = type(estimator).__name__
            size = f"{count:,} epochs"
            fits = count < 10_000
            table.time(
                f"{name}.fit",
                size,
                None,
                partial(estimator.fit, X, y),
                peer=fits and ("pyRiemann", "xdawn_fit", epochs),
            )
            table.time(
                f"{name}.predict",
                size,
                None,
                partial(estimator.predict, X),
                peer=fits and ("pyRiemann", "xdawn_score", epochs),
            )


def _session(table, folder, session, size, peers_model):
    header = session / "recording.vhdr"
    page = folder / "r.html"
    bids = folder / "b"
    scores = folder / "s.csv"
    table.add(
        "resume, with every score owed",
        "command",
        size,
        best_time(partial(run, *C3VISION, "resume", session), 1),
    )
    table.time(
        "replay a session",
        size,
        ["replay", session, "--out", scores],
        partial(c3vision.replay, session),
        out=scores,
        peer=peers_model and ("MNE with pyRiemann", "mne_replay", header, peers_model),
    )
    table.time("status", size, ["status", session])
    table.time(
        "report",
        size,
        ["report", session, "--out", page],
        out=page,
        peer=peers_model and ("mne.Report", "mne_report", header, page),
    )
    table.time(
        "bids",
        size,
        ["bids", session, "--out", bids],
        out=bids,
        limit=("copying", "copying", header.with_suffix(".eeg")),
    )
    table.window("the console", size, session, "refresh")


def live(table, folder):
    """Time what lies around one block, which itself runs by the clock."""
    from c3vision.simulation.chips import draw_chips

    (protocol := folder / "p.toml").write_text(
        "[presentation]\nrate = 10\nblock_size = 50\nfixation = 0.5\npreview = "
        "0\nrest = 0\n[calibration]\nblocks = 1\ntargets_per_block = "
        "10\n[search]\nblocks = 1"
    )
    clock = ("the protocol", "clock", 0.5 + 5 + 1.05)
    calibration = folder / "cal"
    search = folder / "s"
    for count in 100, 1000, 10_000:
        draw_chips(chips := folder / f"chips{count}", count)
        collection = c3vision.index(chips, folder / f"c{count}", visual="sift").path
        size = f"{count:,} images"
        common = collection, "--protocol", protocol, "--headless", "--out"
        table.time(
            "calibrate one block",
            size,
            ["calibrate", *common, calibration, "--target", "tanks", "--simulate"],
            out=calibration,
            limit=clock,
        )
        table.time(
            "search one block",
            size,
            ["search", *common, search, "--model", calibration, "--simulate", "boats"],
            out=search,
            limit=clock,
        )
    with subprocess.Popen([*C3VISION, "simulate"], stdout=subprocess.PIPE) as simulator:
        simulator.stdout.readline()
        try:
            table.time("doctor", "", ["doctor"], limit=("listening", "clock", 3.3))
        finally:
            simulator.terminate()


def brain(table, folder):
    own, out, placed, model, looks = (
        folder / name for name in ("f.npz", "c", "p", "m.npz", "l.npy")
    )
    for n_viewed, n_items in (12, 126), (51, 1256), (510, 12_560):
        inputs.write_features(own, n_items, 65)
        collection = c3vision.index([], out, features=own, overwrite=True)
        (scan := folder / str(n_viewed)).mkdir()
        made = simulate_run(
            scan,
            collection.ids[:n_viewed],
            ["abc"[at % 3] for at in range(n_viewed)],
            n_volumes=20,
        )
        tables = *scan.glob("*events.tsv"), *scan.glob("*timeseries.tsv")
        table.time(
            "brainspace fit",
            f"{n_viewed} viewed",
            [
                "brainspace",
                "fit",
                out,
                made.run,
                "--landmarks",
                made.landmarks,
                "--out",
                model,
                "--overwrite",
            ],
            partial(
                BrainSpace.fit,
                out,
                Run(made.run, Regions.from_landmarks(made.landmarks)),
            ),
            peer=(
                "nilearn, without CFS",
                "nilearn_selection",
                made.run,
                made.landmarks,
                *tables,
            ),
        )
        y, random = np.arange(n_viewed) % 3, np.random.default_rng(1)
        X = (
            random.normal(size=(n_viewed, 63_903))
            + random.normal(0, 2 / n_viewed**0.5, (3, 63_903))[y]
        )
        table.time(
            "AnovaCFS", f"{n_viewed} x 63,903", None, partial(AnovaCFS().fit, X, y)
        )
        np.save(looks, unit(collection.features))
        size = f"{n_items:,} items"
        table.time(
            "brainspace apply",
            size,
            ["brainspace", "apply", out, "--model", model, "--out", placed],
            partial(BrainSpace.load(model).apply, out, placed),
            out=placed,
            peer=("L-BFGS for each", "twin_gp_one_by_one", model, looks),
        )
        example = collection.ids[-1]
        table.time(
            "brainspace query",
            size,
            ["brainspace", "query", placed, example],
            partial(c3vision.Finder(placed).spread, example),
        )


PARTS = start, photographs, features, scenes, video, queries, eeg, live, brain

if __name__ == "__main__":
    python, *chosen = sys.argv[1:] or [sys.executable]
    results = Table(python)
    print_heading()
    for part in PARTS:
        if part.__name__ in chosen or not chosen:
            with tempfile.TemporaryDirectory() as scratch:
                part(results, Path(scratch))
            results.flush()
