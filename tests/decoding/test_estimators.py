import pickle

import mne
import numpy as np
import pytest
from pyriemann.geometry.tangentspace import tangent_space
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils import estimator_checks
from support import planted_epochs

import c3vision
from c3vision.decoding import riemann, whitening
from c3vision.decoding.folds import block_folds

ESTIMATORS = [c3vision.HDCA, c3vision.SlidingHDCA, c3vision.ExtendedHDCA]
every_estimator = pytest.mark.parametrize("make", ESTIMATORS)


@every_estimator
def test_scores_are_log_likelihood_ratios(make):
    X, y, _ = planted_epochs(8000, size=0.025)
    later, truth, _ = planted_epochs(4000, size=0.025, seed=1)
    scores = make().fit(X, y).decision_function(later)
    assert 0.75 < roc_auc_score(truth, scores) < 0.97
    check = LogisticRegression(C=1e6, class_weight="balanced").fit(
        scores[:, None], truth
    )
    # Folds have less to train on than the final fit, so scores err on the modest side.
    assert 0.85 < check.coef_.item() < 1.3
    assert check.intercept_.item() == pytest.approx(0, abs=0.3)


@every_estimator
def test_noise_gives_scores_near_zero(make):
    X, y, _ = planted_epochs(size=0)
    assert (
        np.std(make().fit(X, y).decision_function(planted_epochs(seed=1, size=0)[0]))
        < 0.6
    )


@every_estimator
def test_scores_depend_on_neither_unit_nor_batch(make):
    X, y, _ = planted_epochs(300)
    fitted = make().fit(X, y)
    scores = fitted.decision_function(X[:70])
    np.testing.assert_allclose(
        make().fit(X * 1e-6, y).decision_function(X[:70] * 1e-6), scores, atol=1e-4
    )
    np.testing.assert_allclose(
        [fitted.decision_function(x[None])[0] for x in X[:70]], scores, atol=1e-9
    )


@every_estimator
def test_a_singular_covariance_trains(make):
    X, y, _ = planted_epochs()
    X[:, 1:] -= X[:, 1:].mean(axis=1, keepdims=True)
    X[:, 0], X[:, 2] = 0, X[:, 3]
    assert (
        roc_auc_score(y[400:], make().fit(X[:400], y[:400]).decision_function(X[400:]))
        > 0.9
    )


@every_estimator
def test_one_channel_trains(make):
    X, y, _ = planted_epochs(n_channels=1, size=20)
    assert (
        roc_auc_score(y[400:], make().fit(X[:400], y[:400]).decision_function(X[400:]))
        > 0.9
    )


@every_estimator
def test_scikit_learn_conventions(make):
    for check in (
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "parameters_default_constructible",
    ):
        getattr(estimator_checks, f"check_{check}")(make.__name__, make())
    X, y, _ = planted_epochs(300)
    with pytest.raises(NotFittedError):
        make().predict(X)
    names = np.where(y, "target", "other")
    fitted = pickle.loads(pickle.dumps(clone(make(sfreq=40)).fit(X, names)))
    assert fitted.score(X, names) > 0.9
    np.testing.assert_array_equal(
        fitted.classes_[fitted.predict_proba(X).argmax(axis=1)], fitted.predict(X)
    )
    with pytest.raises(ValueError, match="Cut the epochs alike"):
        fitted.predict(X[:, 1:])
    with pytest.raises(ValueError, match="needs 10 of each"):
        make().fit(X[:20], y[:20])


@every_estimator
def test_mne_epochs_cross_validate_by_block(make):
    X, y, _ = planted_epochs(300)
    epochs = mne.EpochsArray(
        np.repeat(X, 3, axis=2),
        mne.create_info(12, 120, "eeg"),
        tmin=-0.1,
        verbose="error",
    )
    with mne.use_log_level("error"):
        aucs = cross_val_score(
            make(),
            epochs,
            y,
            groups=np.arange(300) // 50,
            cv=GroupKFold(3),
            scoring="roc_auc",
        )
    assert aucs.min() > 0.9


def test_the_forward_model_recovers_a_planted_pattern():
    X, y, pattern = planted_epochs(3000, size=2)
    hdca = c3vision.HDCA().fit(X, y)
    assert hdca.patterns_.shape == (10, 12)
    np.testing.assert_allclose((hdca.filters_ * hdca.patterns_).sum(axis=1), 1)
    assert (
        np.corrcoef(hdca.patterns_[4], pattern)[0, 1]
        > 0.99
        > np.corrcoef(hdca.filters_[4], pattern)[0, 1]
    )


def test_the_filter_whitens_an_autoregressive_process():
    series = np.random.default_rng(0).normal(size=(300, 200, 2))
    for at in range(1, 200):
        series[:, at] += series[:, at - 1] @ np.array([[0.6, 0.3], [-0.2, 0.5]])
    white = whitening.whiten(
        whitening.whitening_filter(whitening.lagged_covariances(series)), series, 10
    )
    covariances = whitening.lagged_covariances(white)
    np.testing.assert_allclose(covariances[0], np.eye(2), atol=0.04)
    np.testing.assert_allclose(covariances[1:], 0, atol=0.03)


def test_the_log_map_is_pyriemanns():
    roots = np.random.default_rng(0).normal(size=(6, 4, 9))
    reference, *covariances = roots @ roots.swapaxes(1, 2)
    ours = riemann.log_map(whitening.inverse_root(reference), np.array(covariances))
    theirs = tangent_space(np.array(covariances), reference)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T)


@pytest.mark.parametrize(
    "groups", [None, np.arange(1000) // 100, np.arange(1000) // 500]
)
def test_no_fold_trains_on_a_neighbour_of_its_test_trials(groups):
    is_target = np.arange(1000) % 50 == 7
    folds = block_folds(is_target, groups)
    np.testing.assert_array_equal(np.sum([test for _, test in folds], axis=0), 1)
    for train, test in folds:
        assert is_target[test].sum() == 4
        near = np.convolve(test, np.ones(21), "same") > 0
        by_block = groups is not None and not set(groups[train]) & set(groups[test])
        assert by_block or not (train & near).any()


def test_epochs_are_matched_by_channel_names_and_times():
    X, y, _ = planted_epochs()
    info = mne.create_info([f"E{at}" for at in range(X.shape[1])], 40, "eeg")
    epochs = mne.EpochsArray(X, info, verbose="error")
    fitted = c3vision.HDCA().fit(epochs, y)
    turned = epochs.copy().reorder_channels(info.ch_names[::-1])
    np.testing.assert_allclose(
        fitted.decision_function(turned), fitted.decision_function(X)
    )
    with pytest.raises(c3vision.C3VisionError, match="lack the channels E3"):
        fitted.predict(epochs.copy().drop_channels("E3"))
    with pytest.raises(c3vision.C3VisionError, match="resample them alike"):
        fitted.predict(epochs.copy().shift_time(-0.2))
