import shutil

import nibabel
import numpy as np
import pytest
from clips import write_news
from support import run, run_here

import c3vision
from c3vision.brainspace import BrainSpace, Regions, Run
from c3vision.simulation.scanner import simulate_run


@pytest.fixture(scope="module")
def collection(chips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("three kinds")
    for name in "boats", "tanks", "airplanes":
        shutil.copytree(chips / name, folder / "pictures" / name)
    return c3vision.index(folder / "pictures", folder / "c")


@pytest.fixture(scope="module")
def scanned(collection, tmp_path_factory):
    items = [
        i
        for name in ("boats", "tanks", "airplanes")
        for i in collection.in_folders([name])[:5]
    ]
    categories = [item.split("/")[0] for item in items]
    return simulate_run(tmp_path_factory.mktemp("scan"), items, categories, 24, 2, 60)


def test_the_whole_path(collection, scanned, tmp_path):
    model = tmp_path / "model.npz"
    printed = run(
        "brainspace",
        "fit",
        collection.path,
        scanned.run,
        "--landmarks",
        scanned.landmarks,
        "--out",
        model,
    )
    assert "no better than chance" not in printed
    assert (tmp_path / "model-connections.png").stat().st_size > 20_000
    planted, selected = (
        set(map(tuple, pairs))
        for pairs in (scanned.pairs, BrainSpace.load(model).pairs)
    )
    assert len(selected & planted) >= max(3, len(selected) - 1)
    run(
        "brainspace",
        "apply",
        collection.path,
        "--model",
        model,
        "--out",
        tmp_path / "b",
    )
    placed = c3vision.Collection.open(tmp_path / "b")
    assert placed.items[3] == collection.items[3]
    assert placed.thumbnail(placed.ids[3]) == collection.thumbnail(placed.ids[3])
    example = collection.in_folders(["tanks"])[-1]
    assert "Precision at 4: 1.00" in run(
        "brainspace", "query", placed.path, example, "--top", 4
    )
    assert len(c3vision.Search(placed).next_block(10)) == 10


def test_sift_needs_no_network_and_shots_keep_their_words(tmp_path):
    video = write_news(tmp_path)
    shots = c3vision.index(
        video, tmp_path / "c", visual="sift", weights=str(tmp_path / "none")
    )
    assert shots.features.shape == (24, 65)
    shots.thumbnail(shots.ids[5]).save(tmp_path / "a.png")
    assert c3vision.Finder(shots).query(images=tmp_path / "a.png").rows[0] == 5
    made = simulate_run(tmp_path, shots.ids[:8], ["a", "b"] * 4, 10, 1)
    space = BrainSpace.fit(
        shots, [Run(made.run, Regions.from_landmarks(made.landmarks))]
    )
    placed = space.apply(shots, tmp_path / "b")
    assert c3vision.Finder(placed).query("zeppelin", mode="exact").rows[0] == 12


def test_an_atlas_landmarks_and_ready_series_agree(scanned, tmp_path):
    regions, scan = Regions.from_landmarks(scanned.landmarks), nibabel.load(scanned.run)
    signals, tr, _ = Run(scanned.run, regions).signals()
    # The drift and the confound, which all regions share, are gone.
    assert abs(np.median(np.corrcoef(signals.T))) < 0.05
    labels = np.zeros(scan.shape[:3], np.int16)
    for at, voxels in enumerate(regions.voxels(scan)):
        labels[*voxels.T] = 10 * (at + 1)
    nibabel.Nifti1Image(labels, scan.affine).slicer[::-1].to_filename(
        tmp_path / "atlas.nii.gz"
    )
    atlas = Regions.from_atlas(tmp_path / "atlas.nii.gz")
    np.testing.assert_allclose(atlas.centres, regions.centres)
    np.testing.assert_allclose(Run(scanned.run, atlas).signals()[0], signals, atol=1e-8)
    np.save(tmp_path / "a.npy", signals)
    np.savetxt(tmp_path / "a.txt", signals)
    np.savetxt(
        tmp_path / "a.csv",
        signals,
        delimiter=",",
        header=",".join(map(str, range(24))),
        comments="",
    )
    np.savetxt(
        tmp_path / "b.txt",
        np.c_[np.arange(len(signals)) * tr, signals],
        header="t " + " ".join("abcdefghijklmnopqrsuvwxy"),
    )
    for name in "a.npy", "a.txt", "a.csv", "b.txt":
        np.testing.assert_allclose(
            Run(tmp_path / name, tr=tr).signals()[0], signals, atol=1e-8
        )
    with pytest.raises(c3vision.C3VisionError, match="--tr"):
        Run(tmp_path / "a.npy").signals()


def test_regions_are_matched_between_runs_by_name(collection, scanned, tmp_path):
    values, tr, names = Run(
        scanned.run, Regions.from_landmarks(scanned.landmarks)
    ).signals()
    runs = []
    for step in 1, -1:
        header = ",".join(f"r{name}" for name in names[::step])
        np.savetxt(
            tmp_path / f"{step}.csv",
            values[:, ::step],
            delimiter=",",
            header=header,
            comments="",
        )
        runs.append(
            Run(
                tmp_path / f"{step}.csv",
                events=scanned.run.with_name("task-view_events.tsv"),
                tr=tr,
            )
        )
    assert (
        BrainSpace.fit(collection, runs).connections
        == BrainSpace.fit(collection, runs[:1]).connections
    )


def test_the_lag_shifts_the_volumes(scanned):
    viewed = Run(scanned.run, Regions.from_landmarks(scanned.landmarks), lag=6)
    np.testing.assert_array_equal(
        viewed.viewings()[1].signals, viewed.signals()[0][64:124]
    )


@pytest.mark.parametrize(
    ("option", "text", "named"),
    [
        (
            "--events",
            "onset,duration,trial_type,item\n0,60,a,x.jpg\n60,3,a,brief.jpg",
            "brief.jpg (line 3) have under 5",
        ),
        (
            "--events",
            "onset,duration,trial_type,item\n1340,60,a,late.jpg",
            "late.jpg (line 2) go past the end",
        ),
        ("--events", "onset,duration,trial_type\n0,60,a", "Add a column item"),
        (
            "--landmarks",
            "name,x,y,z\nmoon,900,0,0\nair,-66,-103,-48",
            "regions moon, air lie outside",
        ),
        ("--confounds", "a\n2\n1", "has 2 rows"),
    ],
)
def test_refusals_name_the_cause(collection, scanned, tmp_path, option, text, named):
    (tmp_path / "a.csv").write_text(text)
    options = {
        "--landmarks": scanned.landmarks,
        option: tmp_path / "a.csv",
        "--out": tmp_path / "m",
    }
    assert named in run_here(
        "brainspace", "fit", collection.path, scanned.run, *sum(options.items(), ())
    )


def test_landmarks_with_the_same_voxels_are_named(scanned, tmp_path, caplog):
    lines = scanned.landmarks.read_text().splitlines()
    Run(scanned.run, Regions.from_landmarks(scanned.landmarks)).signals()
    assert "same voxels" not in caplog.text
    (tmp_path / "twice.csv").write_text("\n".join([*lines, lines[2]]))
    Run(scanned.run, Regions.from_landmarks(tmp_path / "twice.csv")).signals()
    assert "2 and 25 have the same voxels" in caplog.text


def test_a_gap_in_a_confound_does_not_undo_it(tmp_path):
    random = np.random.default_rng(0)
    nuisance = random.normal(size=200)
    np.save(tmp_path / "s.npy", random.normal(size=(200, 2)) + 3 * nuisance[:, None])
    cells = ["csf,other", "n/a,0", *(f"{1500 + value},0" for value in nuisance[1:])]
    (tmp_path / "c.csv").write_text("\n".join(cells))
    signals = Run(tmp_path / "s.npy", confounds=tmp_path / "c.csv", tr=1).signals()
    assert abs(np.corrcoef(signals.values.T)[0, 1]) < 0.2
