import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import planted_epochs

from c3vision import Model
from c3vision.decoding.model import SPOILED
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.decoding.validation import Validation
from c3vision.eeg.epochs import Epoch
from c3vision.utils.errors import InputError

NAMES = tuple("abcdefghijkl")


def epochs(n_trials, seed, size=0.5, n_times=48):
    """A few sources reach all channels, so that each can be told from the others."""
    X, y, _ = planted_epochs(n_trials, 4, n_times, size, seed)
    lead = np.random.default_rng(5).normal(size=(12, 4))
    return lead @ X + 0.3 * np.random.default_rng(seed).normal(
        size=(n_trials, 12, n_times)
    ), y


def fit(X, y, kind="extended", start_from=None):
    blocks = list(np.arange(len(y)) // 50)
    return TrainingSet(
        Recipe(kind, start_from), NAMES, data=list(X), labels=list(y), blocks=blocks
    ).fit()


def score(model, X):
    scores = model.score([Epoch(0, x) for x in X])
    return np.array([s.value for s in scores]), scores


@pytest.fixture(scope="module")
def model():
    return fit(*epochs(1000, 0))


@pytest.mark.parametrize(
    ("kind", "n_times"), [("extended", 48), ("hdca", 40), ("sliding", 64)]
)
def test_a_saved_model_scores_the_same(tmp_path, kind, n_times):
    X, y = epochs(200, 0, n_times=n_times)
    model = fit(X, y, kind)
    model.save(tmp_path / "any name")
    loaded = Model.load(tmp_path / "any name")
    again, first = ([one.value for one in score(m, X)[1]] for m in (loaded, model))
    assert again == pytest.approx(first, abs=1e-12)
    assert replace(loaded, decoder=None) == replace(model, decoder=None)


def test_damaged_and_later_models_are_refused(model, tmp_path):
    model.save(path := tmp_path / "model.npz")
    with np.load(path) as stored:
        arrays = dict(stored)
    content = path.read_bytes()
    for damaged in b"", content[:-200], content[:5000] + b"damaged!" + content[5008:]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Model.load(path)
    for change in {"taps": arrays["taps"][:, :3]}, {"coef": np.array([print], object)}:
        np.savez(path, **arrays | change)
        with pytest.raises(InputError, match="damaged"):
            Model.load(path)
    np.savez(path, **arrays | {"header": json.dumps({"format": 2})})
    with pytest.raises(InputError, match="Upgrade"):
        Model.load(path)


def test_the_cross_validated_auc_foretells_later_data(model):
    X, y = epochs(3000, 1)
    assert (
        model.validation.low
        < roc_auc_score(y, score(model, X)[0])
        < model.validation.high
    )
    assert "too weak" not in model.summary()
    assert "too weak to search with" in fit(*epochs(1000, 0, size=0)).summary()


def test_the_interval_covers_the_true_auc():
    random, y = np.random.default_rng(0), np.arange(1000) < 40
    found = [Validation.of(random.normal(1.19 * y), y) for _ in range(400)]
    assert np.mean([v.low < 0.8 < v.high for v in found]) == pytest.approx(
        0.95, abs=0.03
    )
    assert Validation.of(y * 1.0, y).low < 1 == Validation.of(y * 1.0, y).auc


@pytest.mark.parametrize("fault", ["flat", "loose", "pop"])
def test_a_faulty_channel_is_named_and_costs_little(model, fault):
    X, y = epochs(1000, 1)
    clean, _ = score(model, X)
    X[:, 3] = {
        "flat": 0,
        "loose": 100 * X[::-1, 0],
        "pop": X[:, 3] + 500 * (np.arange(48) > 20),
    }[fault]
    values, scores = score(model, X)
    assert {s.repaired for s in scores} == {"d"}
    assert roc_auc_score(y, values) > roc_auc_score(y, clean) - 0.01


@pytest.mark.parametrize("fault", ["clench", "blink", "silence"])
def test_a_spoiled_trial_is_marked_and_moves_toward_zero(model, fault):
    X, _ = epochs(300, 1)
    clean, scores = score(model, X)
    assert np.mean([s.reason == SPOILED for s in scores]) < 0.02
    blink = 40 * np.outer(
        np.linspace(0, 1, 12), np.exp(-0.5 * ((np.arange(48) - 25) / 3) ** 2)
    )
    X += {
        "clench": np.random.default_rng(0).normal(0, 15, X.shape),
        "blink": blink,
        "silence": -X,
    }[fault]
    values, scores = score(model, X)
    assert {s.reason for s in scores} == {SPOILED}
    assert abs(values).mean() < 0.4 * abs(clean).mean()


def test_flat_channels_are_named(caplog):
    X, y = epochs(200, 0)
    X[:, 2] = 0
    fit(X, y)
    assert "flat, and count for nothing: c." in caplog.text


def test_an_earlier_model_helps_a_brief_calibration_unless_it_is_anothers():
    (before, labels), (X, y), (later, truth) = (
        epochs(n, n, 0.25) for n in (1000, 70, 2000)
    )
    model, opposite = fit(before, labels), fit(-before, labels)
    alone, helped, misled = (
        roc_auc_score(truth, score(fit(1.5 * X, y, start_from=earlier), 1.5 * later)[0])
        for earlier in (None, model, opposite)
    )
    assert helped > alone + 0.01
    assert misled > alone - 0.02
    with pytest.raises(InputError, match="Only the extended"):
        Recipe("hdca", model)
