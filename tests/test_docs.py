"""The examples of the manual run."""

import json
import re
import shlex
import shutil
from contextlib import closing
from itertools import cycle
from pathlib import Path

import mne
import numpy as np
import pytest
from clips import draw_shots, write_news, write_video
from rasters import TOWER, draw_scene, write_raster
from support import read_csv, run_here
from typer.main import get_command

from c3vision.cli import app
from c3vision.collection.store import Collection
from c3vision.simulation.scanner import simulate_run
from c3vision.triage.verdicts import VerdictLog

ROOT = Path(__file__).parents[1]
PAGES = [
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "README.md",
    ROOT / "calibration/README.md",
]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page):
    lines = "".join(blocks(page.read_text("utf-8"), "sh")).splitlines()
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("c3vision ")
    ]


def run_example(heading):
    section = (
        (ROOT / "docs/python.md").read_text("utf-8").partition(f"## {heading}\n")[2]
    )
    exec(blocks(section, "python")[0], names := {})
    return names


@pytest.fixture(scope="module")
def files(chips, tmp_path_factory):
    """All that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(chips, folder / "photos")
    rgb, targets = draw_scene(1200, 900, n_targets=8)
    write_raster(folder / "harbour.tif", rgb, **TOWER)
    points = {
        "type": "MultiPoint",
        "coordinates": [TOWER["transform"] @ tuple(xy) for xy in targets[:5].tolist()],
    }
    points["crs"] = {"type": "name", "properties": {"name": TOWER["crs"]}}
    (folder / "five_ships.geojson").write_text(json.dumps(points))
    write_news(folder / "footage")
    ids = (f"evening news.mp4#{at}.000-{at + 1}.000s,sea" for at in range(4))
    (folder / "labels.csv").write_text("\n".join(["item,concept", *ids]))
    for name in "talk", "a", "b":
        write_video(folder / f"{name}.mp4", draw_shots(25, 25))
        (folder / f"{name}.shots.csv").write_text("start,end\n0,1\n1,2")
    viewed = [f"{kind}/00{at}.jpg" for kind in ("boats", "tanks") for at in range(4)]
    simulate_run(folder, viewed, [item[:5] for item in viewed], 12, 2)
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))


@pytest.fixture
def speller(data, here):
    for number, path in enumerate(sorted(data.glob("eeg/bci*/*/*.fif"))[:3], 1):
        shutil.copy(path, f"run{number}_raw.fif")
    with mne.use_log_level("error"):
        yield


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("c3vision", words)
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]


@pytest.mark.parametrize("name", ["scenes", "video", "brainspace"])
def test_a_guides_commands(here, name):
    """Sittings and the window have tests of their own; here two verdicts stand in for them."""
    if name == "brainspace":
        assert not run_here("index", "photos", "--out", "collection")
    searched = None
    for words in commands(ROOT / f"docs/{name}.md"):
        if words[0] == "search":
            searched = words[1]
            with closing(VerdictLog(Path(searched))) as log:
                log.decide(Collection.open(searched).ids[:2], True)
        elif words[0] != "review":
            assert not run_here(
                *(searched if word == "search" else word for word in words)
            ), words


def test_the_commands_for_recorded_eeg(speller):
    for number in 1, 2, 3:
        raw = mne.io.read_raw(f"run{number}_raw.fif", preload=True)
        raw.annotations.rename({"target": "202", "nontarget": "7"})
        raw.crop(tmax=int(raw.times[-1]), include_tmax=False).export(f"run{number}.bdf")
    photos = {
        code: sorted(Path("photos").glob(kind))
        for code, kind in [("202", "boats/*"), ("7", "[!b]*/*")]
    }
    shown = {code: cycle(paths) for code, paths in photos.items()}
    rows = [
        f"{e['onset']},{next(shown[e['description']]).relative_to('photos')}"
        for e in raw.annotations
    ]
    Path("run3.csv").write_text("\n".join(["onset,item", *rows]))
    for words in commands(ROOT / "docs/recordings.md")[:5]:
        assert not run_here(*words), words
    assert all(
        row["item"].startswith("boats/") for row in read_csv(Path("ranking.csv"))[:5]
    )
    onto_input = "--scores", "scores.csv", "--out", "scores.csv", "--overwrite"
    assert "is an input" in run_here("export", "collection", "--ranked", 5, *onto_input)
    assert Path("best.html").read_text().count("boats/") >= 5
    assert "nothing to rank by" in run_here(
        "export", "collection", "--ranked", 5, "--out", "a.csv"
    )


def test_the_python_examples(here):
    assert all(
        item.startswith("airplanes/")
        for item in run_example("Searching")["ranking"].ids[:5]
    )
    assert run_example("Scenes")["width"] == 96
    assert len(run_example("Video")["results"]) == 10
    assert np.isfinite(run_example("The brain imaging space")["placed"].features).all()


def test_the_python_examples_on_eeg(speller):
    assert run_example("Recordings")["model"].validation.auc > 0.9
    assert run_example("Estimators")["patterns"].shape == (11, 64)
