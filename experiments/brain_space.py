"""The brain imaging space: real fMRI, and the whole path on simulated fMRI. 3 min."""

import shutil
import time

import nibabel
import numpy as np
from common import data_folder, print_header, print_row, result_path
from sklearn.feature_selection import SelectFpr
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import c3vision
from c3vision.brainspace import (
    AnovaCFS,
    BrainSpace,
    PearsonConnectivity,
    Regions,
    Run,
)
from c3vision.brainspace.figure import draw_connections
from c3vision.simulation.scanner import simulate_run
from c3vision.utils.tables import read_table

CATEGORIES = {
    "animals": "butterfly dalmatian elephant flamingo ibis kangaroo llama rhino",
    "plants": "bonsai joshua_tree lotus strawberry sunflower water_lilly",
    "furnishings": "chair chandelier cup gramophone lamp laptop",
}
N_VIEWED = 17


def timed(work):
    began, result = time.perf_counter(), work()
    return time.perf_counter() - began, result


def classify(name, X, y, groups):
    random, cells = np.random.default_rng(0), []
    shuffled = [y[np.lexsort([random.random(len(y)), groups])] for _ in range(5)]
    for stages in (
        [],
        [SelectFpr(alpha=0.005)],
        [AnovaCFS(complete=False)],
        [AnovaCFS()],
    ):
        model = make_pipeline(*stages, KNeighborsClassifier(3))
        scores = [
            cross_val_score(
                model, X, one, groups=groups, cv=LeaveOneGroupOut(), n_jobs=2
            ).mean()
            for one in [y, *shuffled]
        ]
        cells.append(f"{scores[0]:.3f} ({np.mean(scores[1:]):.3f})")
    print_row(f"{name}: {X.shape[1]:,} connections", *cells)


def haxby():
    folder, scratch = data_folder("fmri_haxby"), result_path("haxby")
    scratch.mkdir(exist_ok=True)
    person, bold = folder / "haxby2001/sub001", nibabel.load(folder / "bold.nii.gz")
    whole = sorted(person.glob("BOLD/*/bold_25mm.nii.gz"))
    for at in range(len(whole)):
        bold.slicer[..., 121 * at : 121 * (at + 1)].to_filename(scratch / f"{at}.nii")
    print_header(
        "Haxby, 8 categories: accuracy (shuffled)",
        "all",
        "after ANOVA",
        "after CFS",
        "completed",
    )
    for name, mask, paths in [
        ("whole brain at 25 mm", person / "masks/25mm/brain.nii.gz", whole),
        (
            "one slice",
            folder / "mask.nii.gz",
            [scratch / f"{at}.nii" for at in range(len(whole))],
        ),
    ]:
        image = nibabel.load(mask)
        centres = nibabel.affines.apply_affine(
            image.affine, np.argwhere(image.get_fdata())
        )
        regions = Regions(list(map(str, range(len(centres)))), centres)
        runs = [
            Run(path, regions, one.with_name("bold_events.tsv")).viewings()
            for path, one in zip(paths, whole, strict=True)
        ]
        X = PearsonConnectivity().transform(
            [shot.signals for run in runs for shot in run]
        )
        y = np.array([shot.category for run in runs for shot in run])
        classify(name, X, y, np.repeat(range(len(runs)), list(map(len, runs))))


def sherlock():
    """Correlate each person's connectivity over the scenes with the mean of the others'."""
    folder = data_folder("fmri_sherlock")
    bold = np.load(folder / "roi_timeseries.npz")["bold"][
        :, :-50
    ]  # One person's last 50 are filler.
    table = read_table(
        folder / "segments.csv", ["start_time_trs_1_5s", "scene_segments"]
    )
    starts = np.array(table.numbers("start_time_trs_1_5s"))[
        np.array(table.texts("scene_segments")) != ""
    ]
    edges = np.unique(starts[np.isfinite(starts)]).astype(int) - 1

    def consistency(people):
        X = np.array(
            [
                PearsonConnectivity().transform(
                    [s for s in np.split(one, edges) if len(s) >= 10]
                )
                for one in people
            ]
        )
        X -= X.mean(axis=1, keepdims=True)
        others = X.sum(axis=0) - X
        return X.shape[1], [
            np.corrcoef(a.ravel(), b.ravel())[0, 1]
            for a, b in zip(X, others, strict=True)
        ]

    random, (n_scenes, true) = np.random.default_rng(0), consistency(bold)
    null = [
        np.mean(
            consistency([np.roll(one, random.integers(len(one)), 0) for one in bold])[1]
        )
        for _ in range(200)
    ]
    print_header(
        "Sherlock",
        "mean over 17 people",
        "least",
        "shifted in time: mean",
        "95th percentile",
    )
    print_row(
        f"{n_scenes} scenes, 15 connections",
        np.mean(true),
        min(true),
        np.mean(null),
        np.percentile(null, 95),
    )


def retrieval(collection, category_of, viewed):
    finder, delays, precisions = c3vision.Finder(collection), [], []
    rest = [item for item in collection.ids if item not in viewed]
    for item in rest[::4]:
        seconds, found = timed(lambda item=item: finder.spread(item).ids)
        hits = [
            category_of(other) == category_of(item)
            for other in found
            if other not in viewed
        ]
        precisions.append([sum(hits[:count]) / count for count in (10, 100, 300)])
        delays.append(seconds)
    return *np.mean(precisions, axis=0), f"{1000 * np.median(delays):.0f} ms"


def whole_path():
    shutil.rmtree(folder := result_path("brain"), ignore_errors=True)
    for category, names in CATEGORIES.items():
        for name in names.split():
            shutil.copytree(
                data_folder("caltech62") / name, folder / "pictures" / category / name
            )
    spaces = {
        kind: c3vision.index(folder / "pictures", folder / kind, visual=kind)
        for kind in ("sift", "embedding")
    }
    random, pictures = np.random.default_rng(0), spaces["sift"]
    viewed = random.permutation(
        [
            item
            for name in CATEGORIES
            for item in random.choice(pictures.in_folders([name]), N_VIEWED, False)
        ]
    ).tolist()

    def category_of(item):
        return item.split("/")[0]

    made = simulate_run(folder, viewed, list(map(category_of, viewed)))
    runs = [Run(made.run, Regions.from_landmarks(made.landmarks))]
    for kind, collection in list(spaces.items()):
        fitting, space = timed(
            lambda collection=collection: BrainSpace.fit(collection, runs)
        )
        began = time.perf_counter()
        spaces[f"brain space from {kind}"] = space.apply(
            collection, folder / f"brain-{kind}"
        )
        print(
            f"From {kind}: fit {fitting:.1f} s, apply to {len(pictures)} pictures "
            f"{time.perf_counter() - began:.1f} s."
        )
    draw_connections(space, folder / "connections.png")
    planted, selected = (set(map(tuple, pairs)) for pairs in (made.pairs, space.pairs))
    print(
        f"{space.summary()}\nOf the {len(planted)} planted connections, "
        f"{len(planted & selected)} were selected."
    )
    print_header("precision at", 10, 100, 300, "a query")
    for name, collection in spaces.items():
        print_row(name, *retrieval(collection, category_of, set(viewed)))


if __name__ == "__main__":
    haxby()
    sherlock()
    whole_path()
