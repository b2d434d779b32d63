"""Every feature, by each way of calling it, on a small, a usual and a tenfold input. 15 min.

Run it as `xvfb-run uv run --with scenedetect python experiments/speed.py PYTHON [FEATURE...]`,
where PYTHON has torch, transformers and pillow. All inputs are generated, or cut at random
from NWPU's pictures. A command's time is that of its whole process.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import decoding_speed
import numpy as np
import query_scale
import scene_scale
import search_scale
from common import C3VISION, best_time, data_folder, print_header, print_row
from PIL import Image

import c3vision
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.tables import write_table

HERE = Path(__file__).parent
SPREADING = """
import sys, numpy as np, pandas as pd
from scipy import sparse
from sklearn.semi_supervised import LabelSpreading
graph, scores = sparse.load_npz(sys.argv[1]), pd.read_csv(sys.argv[2])
ids = pd.Index(np.load(sys.argv[3]))
labels = np.full(len(ids), -1)
labels[ids.get_indexer(scores["item"])] = scores.score > scores.score.quantile(0.98)
model = LabelSpreading(lambda *_: graph).fit(np.zeros((len(ids), 1)), labels)
table = pd.DataFrame({"item": ids, "probability": model.label_distributions_[:, 1]})
table.sort_values("probability", ascending=False).to_csv(sys.argv[4])
"""


def seconds(work):
    """Take the best of several, unless once is long enough to be steady."""
    first = best_time(work, 1)
    return first if first > 2 else min(first, best_time(work, 2 if first > 0.1 else 30))


def program(*words):
    return partial(
        subprocess.run, list(map(str, words)), check=True, capture_output=True
    )


def command(*words):
    return program(*C3VISION, *words)


def afresh(out, work):
    def run():
        shutil.rmtree(out, ignore_errors=True)
        work()

    return run


def window(folder):
    return program(sys.executable, HERE / "windows.py", folder)


def row(feature, way, size, ours, peer_name="", peer=None):
    mine, theirs = seconds(ours), peer and seconds(peer)
    beside = (
        (f"{peer_name}: {theirs:.3g} s", f"{theirs / mine:.1f}") if peer else ("", "")
    )
    print_row(feature, way, size, f"{mine:.3g} s", *beside)


def start(folder, _):
    row("`--help`", "command", "", command("--help"))
    row(
        "`import c3vision`",
        "Python",
        "",
        program(sys.executable, "-c", "import c3vision"),
    )


def photographs(folder, torch):
    scenes = [Image.open(path) for path in sorted(data_folder("nwpu").glob("images/*"))]
    random, out = np.random.default_rng(1), folder / "c"
    (photos := folder / "photos").mkdir()
    for count in 30, 300, 3000:
        for at in range(len(list(photos.iterdir())), count):
            scene, (x, y) = scenes[at % len(scenes)], random.integers(150, size=2)
            scene.crop((x, y, x + 400, y + 300)).save(photos / f"{at}.jpg")
        size = f"{count} photographs"
        peer = program(torch, HERE / "indexing_peer.py", photos, 196, folder / "f.npz")
        row(
            "index",
            "command",
            size,
            afresh(out, command("index", photos, "--out", out)),
            "PyTorch",
            peer,
        )
        row(
            "index, with nothing new",
            "Python",
            size,
            partial(c3vision.index, photos, out),
        )
        collection = c3vision.Collection.open(out)
        labels = {
            name: dict.fromkeys(collection.ids[at::3][: count // 10], True)
            for at, name in enumerate("abc")
        }
        row(
            "concepts",
            "Python",
            size,
            partial(c3vision.learn_concepts, collection, labels),
        )
        row(
            "find by picture",
            "command",
            size,
            command("find", out, "--image", photos / "0.jpg"),
        )


def scenes(folder, _):
    (examples := folder / "e.csv").write_text(
        "column,row\n100,100\n300,900\n700,200\n900,900\n500,500"
    )
    out, found, scene = folder / "c", folder / "d", folder / "a.tif"

    def match_templates():
        grey = cv2.imread(scene, cv2.IMREAD_GRAYSCALE)
        for at in range(100, 1000, 200):
            cv2.matchTemplate(
                grey, grey[at : at + 60, at : at + 60], cv2.TM_CCOEFF_NORMED
            )

    for side in 1000, 3200, 10_000:
        scene_scale.generate(scene, side, seed=1)
        size = f"{side**2 / 1e6:.0f} megapixels"
        row(
            "index --chip 160",
            "command",
            size,
            afresh(out, command("index", scene, "--chip", 160, "--out", out)),
        )
        row(
            "detect",
            "command",
            size,
            afresh(
                found, command("detect", out, "--examples", examples, "--out", found)
            ),
        )
        row(
            "detect",
            "Python",
            size,
            afresh(found, partial(c3vision.detect, out, found, examples=examples)),
            "OpenCV's template matching",
            match_templates,
        )
        row("review a scene", "window", size, window(found))
        row(
            "export 1000 chips",
            "command",
            size,
            command(
                "export",
                found,
                "--ranked",
                1000,
                "--out",
                folder / "a.gpkg",
                "--overwrite",
            ),
        )


def video(folder, _):
    from shot_boundaries import write_looped

    out, path = folder / "c", folder / "a.mp4"
    for length in 6, 60, 600:
        write_looped(data_folder("video") / "friday.mp4", path, length)
        size = f"{length} s of 480p"
        peer = program(
            sys.executable, "-m", "scenedetect", "-q", "-i", path, "detect-content"
        )
        row(
            "shots",
            "command",
            size,
            command("shots", path, "--out", folder / "s.csv", "--overwrite"),
            "PySceneDetect",
            peer,
        )
        row("index", "command", size, afresh(out, command("index", path, "--out", out)))


def queries(folder, _):
    for count in 1000, 10_000, 100_000:
        collection, texts = query_scale.generate(out := folder / str(count), count)
        finder = c3vision.Finder(collection)
        words = " ".join(texts[7].split()[1:5])
        size = f"{count:,} shots"
        ours = partial(finder.query, words, mode="lsa")
        row(
            "find words",
            "Python",
            size,
            lambda ours=ours: ours().rows,
            "scikit-learn's LSA",
            partial(query_scale.peer(texts), words),
        )
        row("find words", "command", size, command("find", out, words))
        row("review shots", "window", size, window(out))
        (log := VerdictLog(out)).decide(collection.ids[:30], True)
        log.close()
        row(
            "export --fill 1000",
            "command",
            size,
            command(
                "export", out, "--fill", 1000, "--out", folder / "a.trec", "--overwrite"
            ),
        )


def ranking(folder, _):
    from scipy import sparse

    random = np.random.default_rng(1)
    graph, table, ids, out = (folder / n for n in ["g.npz", "s.csv", "i.npy", "r.csv"])
    for count in 3000, 30_000, 300_000:
        collection = c3vision.Collection.open(search_scale.generate(count))
        shown = collection.ids_at(random.choice(count, 1000, False))
        scores = random.normal(-0.7, 1.2, 1000)
        write_table(table, ["item", "score"], zip(shown, scores.tolist(), strict=True))
        sparse.save_npz(
            graph, sparse.csr_matrix(collection.graph, dtype=float), compressed=False
        )
        np.save(ids, collection.ids)
        size = f"{count:,} items"
        peer = program(sys.executable, "-c", SPREADING, graph, table, ids, out)
        row(
            "rank",
            "command",
            size,
            command(
                "rank", collection.path, "--scores", table, "--out", out, "--overwrite"
            ),
            "LabelSpreading",
            peer,
        )

        def one_round(search=c3vision.Search(collection), shown=shown, scores=scores):  # noqa: B008
            search.forget_scores()
            search.add_scores(shown, scores)
            return search.ranking(), search.next_block()

        row("a round of search", "Python", size, one_round)
        row("review", "window", size, window(collection.path))


def eeg(folder, _):
    decoding_speed.write_bdf(short := folder / "short.bdf")
    model = folder / "model"
    for repeats in 1, 3, 30:
        path = decoding_speed.repeat_bdf(short, folder / "a.bdf", repeats)
        size = f"{5 * repeats} min of BDF"
        # MNE holds the whole recording, twice, in 64 bits.
        peer = (
            program(sys.executable, "-c", decoding_speed.MNE_PROCESS, path)
            if repeats < 10
            else None
        )
        if peer:
            row(
                "train",
                "command",
                size,
                command(
                    "train",
                    path,
                    "--target",
                    1,
                    "--nontarget",
                    2,
                    "--out",
                    model,
                    "--overwrite",
                ),
            )
        row(
            "replay",
            "command",
            size,
            command(
                "replay",
                path,
                "--model",
                model,
                "--out",
                folder / "s.csv",
                "--overwrite",
            ),
            "MNE, without scoring",
            peer,
        )
        row("replay", "Python", size, partial(c3vision.replay, path, model))


def sittings(folder, _):
    from c3vision.simulation.chips import draw_chips

    draw_chips(folder / "chips", 300)
    collection = c3vision.index(folder / "chips", folder / "c")
    (protocol := folder / "p.toml").write_text(
        "[presentation]\nrate = 10\nrest = 0.1\n[calibration]\nblocks = "
        "3\ntargets_per_block = 8"
    )
    session, size = folder / "s", "300 images"
    command(
        "calibrate",
        collection.path,
        "--target",
        "tanks",
        "--simulate",
        "--headless",
        "--protocol",
        protocol,
        "--out",
        session,
    )()
    row("status", "command", size, command("status", session))
    row(
        "report",
        "command",
        size,
        command("report", session, "--out", folder / "r.html", "--overwrite"),
    )
    row(
        "bids",
        "command",
        size,
        afresh(
            folder / "b",
            command("bids", session, "--out", folder / "b", "--subject", "01"),
        ),
    )


def brain(folder, _):
    from scipy.optimize import minimize

    from c3vision.brainspace import AnovaCFS, TwinGP

    random = np.random.default_rng(1)
    for n_viewed, n_mapped in (12, 126), (51, 1256), (510, 12_560):
        y = np.arange(n_viewed) % 3
        X = (
            random.normal(size=(n_viewed, 63_903))
            + random.normal(0, 2 / n_viewed**0.5, (3, 63_903))[y]
        )
        row("AnovaCFS", "Python", f"{n_viewed} x 63,903", partial(AnovaCFS().fit, X, y))
        looks = random.dirichlet(np.ones(65), n_viewed + n_mapped)
        model = TwinGP().fit(looks[:n_viewed], X[:, :65])

        def one_by_one(model=model, looks=looks[n_viewed:]):
            for look in looks:
                near = np.exp(
                    -model.gamma_x_ * np.square(model.X_train_ - look).sum(axis=1)
                )
                mu = (near @ model._inverse_x)[None]
                nu = 1 + model.noise_x - mu @ near
                minimize(
                    lambda out, mu=mu, nu=nu: [
                        part[0] for part in model._cost(out[None], mu, nu)
                    ],
                    (mu @ model._outputs)[0],
                    jac=True,
                    method="L-BFGS-B",
                )

        row(
            "TwinGP",
            "Python",
            f"{n_mapped:,} shots",
            partial(model.predict, looks[n_viewed:]),
            "SciPy's L-BFGS for each",
            one_by_one,
        )


if __name__ == "__main__":
    python, *chosen = sys.argv[1:] or [sys.executable]
    print_header("feature", "way", "input", "time", "peer", "times faster")
    for part in (
        start,
        photographs,
        scenes,
        video,
        queries,
        ranking,
        eeg,
        sittings,
        brain,
    ):
        if part.__name__ in chosen or not chosen:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), python)
