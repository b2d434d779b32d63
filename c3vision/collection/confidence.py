"""From a chip's likeness to examples to the odds that it holds a target.

The curves were fitted on the aerial scenes of NWPU VHR-10. The
detector and the ranker share them, so that one's confidence means the same to the other.
"""

import numpy as np
from scipy.special import expit

from c3vision.utils.arrays import Floats

_EVEN, _STEEP, _GENTLE, _BEND = 0.38, 12.0, 5.0, 20.0
_LEVEL_OF_EXAMPLES = 0.95
_LEVELS = np.linspace(-2, 6, 8001)


def likeness_to_level(likeness: Floats) -> Floats:
    """Turn likeness, 1 for the examples, into a level near 1 for targets and 0 for others."""
    return np.asarray(_LEVEL_OF_EXAMPLES * likeness.clip(0) ** 2)


def level_to_log_odds(levels: Floats) -> Floats:
    """Give log odds, which fall faster below the even level than they rise above it."""
    below = np.logaddexp(0, (_EVEN - levels) * _BEND) / _BEND
    return np.asarray(_GENTLE * (levels - _EVEN) - (_STEEP - _GENTLE) * below)


def log_odds_to_level(log_odds: Floats) -> Floats:
    """Undo `level_to_log_odds`."""
    return np.asarray(np.interp(log_odds, level_to_log_odds(_LEVELS), _LEVELS))


def likeness_to_probability(likeness: Floats) -> Floats:
    """Give the probability of a target, from likeness alone."""
    return np.asarray(
        expit(level_to_log_odds(likeness_to_level(likeness.astype(float))))
    )
