"""What the evidence says."""

from dataclasses import dataclass

import numpy as np

from c3vision.utils.arrays import Floats

#: Log Bayes factors for targets: enough to report them, to need no more proof, and to
#: rule them out.
FOUND, SURE, ABSENT = np.log([10, 1000, 0.05]).tolist()


@dataclass(frozen=True)
class Belief:
    """A posterior over a collection.

    Attributes
    ----------
    probabilities : ndarray, shape (n_items,)
        That each item is a target.
    log_odds : ndarray, shape (n_items,)
        The same, without the ties that rounding makes near 1.
    support : float
        The log Bayes factor for there being something that the viewer is after.
    settled : bool
        Whether more showings would add little to what has been found.
    promise : ndarray, shape (n_items,)
        Each wanted group's probability, shared out among its items. A small group needs
        as many showings to confirm as a large one.
    caution : float
        By how much probabilities are raised when a block's targets are counted.
    """

    probabilities: Floats
    log_odds: Floats
    support: float
    settled: bool
    promise: Floats
    caution: float
