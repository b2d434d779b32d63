"""The Python interface: what it loads, and what it says to a slip."""

import subprocess
import sys

import numpy as np
import pytest

import c3vision
from c3vision.brainspace import BrainSpace, Run

SLIPS = {
    "is not a collection": lambda c: c3vision.Collection("nowhere"),
    "A path cannot be of type NoneType": lambda c: c3vision.Search(None),
    "A path cannot be of type int": lambda c: c3vision.index(3, "out"),
    "There is no file": lambda c: c3vision.index([], "out", features="nowhere.npz"),
    "2 recordings. Give one": lambda c: c3vision.replay(["a.bdf", "b.bdf"]),
    "A recording cannot be of type float64": lambda c: c3vision.train(np.zeros((2, 3))),
    "no decoder": lambda c: c3vision.train("a.bdf", decoder=c3vision.HDCA()),
    "Give a list of ids": lambda c: c3vision.Search(c).add_scores("0/0", [1]),
    "has no item": lambda c: c3vision.Search(c).add_scores([[0]], [1]),
    "Scores are numbers": lambda c: c3vision.Search(c).add_scores(["0/0"], ["high"]),
    "as one string": lambda c: c3vision.Finder(c).query(["two", "words"]),
    "A label is True": lambda c: c3vision.learn_concepts(c, {"a": {"0/0": "no"}}),
    "A model cannot be of type HDCA": lambda c: c3vision.replay(
        "a.bdf", c3vision.HDCA()
    ),
    "a dict from ids": lambda c: c3vision.learn_concepts(c, {"a": ["0/0"]}),
    "Regions.from_landmarks": lambda c: Run("run.nii", "landmarks.csv"),
    "A run cannot be of type str": lambda c: BrainSpace.fit(c, "run.nii"),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_says_what_to_give(clusters, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(c3vision.C3VisionError, match=message):
        SLIPS[message](clusters)
    assert not list(tmp_path.iterdir())


def test_a_path_stands_for_its_collection(clusters):
    assert (
        c3vision.Search(clusters.path, 0).next_block()
        == c3vision.Search(clusters, 0).next_block()
    )


def test_no_name_loads_qt_psychopy_or_lsl():
    script = "import sys, c3vision.cli; from c3vision import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "c3vision.session.replay" in loaded
    assert not {"PyQt6", "psychopy", "pylsl", "pyglet"} & set(loaded)
