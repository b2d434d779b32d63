"""The decoder that ours is compared with."""

from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


def xdawn(estimator="lwf", xdawn_estimator="lwf"):
    """pyRiemann's xDAWN covariances, tangent space and logistic regression."""  # noqa: D403
    covariances = XdawnCovariances(
        4, estimator=estimator, xdawn_estimator=xdawn_estimator
    )
    return make_pipeline(covariances, TangentSpace(), LogisticRegression(max_iter=1000))
