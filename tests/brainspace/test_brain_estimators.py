import numpy as np
import pytest
from scipy.optimize import check_grad, minimize
from sklearn.feature_selection import f_classif
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import c3vision
from c3vision.brainspace import AnovaCFS, PearsonConnectivity, TwinGP, selection


@parametrize_with_checks([AnovaCFS(), TwinGP()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_connectivity_is_pearsons():
    shots = [np.random.default_rng(n).normal(size=(n, 4)) for n in (9, 30)]
    expected = [np.corrcoef(shot.T)[np.triu_indices(4, 1)] for shot in shots]
    np.testing.assert_allclose(
        c3vision.brainspace.PearsonConnectivity().transform(shots), expected
    )
    with pytest.raises(c3vision.C3VisionError, match="shots at 1 "):
        PearsonConnectivity().transform([shots[0], shots[1][:3]])


def test_selection_keeps_the_relevant_and_drops_the_redundant():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    X = random.normal(size=(300, 500))
    X[:, :3] += 2 * np.eye(3)[y]
    X[:, 3:6] = X[:, :3] + random.normal(0, 0.01, (300, 3))
    X[:, 6] = 7
    selector = AnovaCFS().fit(X, y)
    np.testing.assert_allclose(selector.pvalues_[:6], f_classif(X[:, :6], y)[1])
    assert selector.anova_support_[:7].tolist() == [True] * 6 + [False]
    assert sorted(selector.selected_[selector.selected_ < 7] % 3) == [0, 1, 2]


def test_discretisation_and_symmetrical_uncertainty():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    values = np.array([y * 10 + random.random(90), random.random(90)])
    codes = selection._discretise(values, y)
    assert codes[0].tolist() == y.tolist()
    assert set(codes[1]) == {0, 1}
    bits = selection._as_bits(np.vstack([codes, y]))
    expected = [normalized_mutual_info_score(row, y) for row in codes]
    np.testing.assert_allclose(
        selection._uncertainty(bits[:, :2], bits[:, 2]), expected
    )


def test_noise_gives_chance_inside_folds():
    X, y = np.random.default_rng(0).normal(size=(90, 3000)), np.arange(90) % 3
    assert (
        cross_val_score(make_pipeline(AnovaCFS(), KNeighborsClassifier()), X, y).mean()
        < 0.45
    )


def test_the_twin_process_finds_the_minimum():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (100, 2))
    Y = np.column_stack([np.sin(X[:, 0]), X.prod(axis=1) / 2, X[:, 1]])
    model = TwinGP().fit(X[:80], Y[:80])
    assert model.score(X[80:], Y[80:]) > 0.95
    near = np.exp(-model.gamma_x_ * np.square(X[:80] - X[99]).sum(axis=1))
    mu = near @ model._inverse_x

    def cost(y):
        return [
            part[0]
            for part in model._cost(y[None], mu[None], np.array([1.01 - mu @ near]))
        ]

    assert (
        check_grad(lambda y: cost(y)[0], lambda y: cost(y)[1], random.normal(size=3))
        < 1e-4
    )
    best = minimize(cost, np.zeros(3), jac=True, tol=1e-10).x + Y[:80].mean(axis=0)
    np.testing.assert_allclose(model.predict(X[99:])[0], best, atol=1e-5)
