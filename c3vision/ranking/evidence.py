"""What is known of items, and how far each viewer's scores can be believed."""

from dataclasses import dataclass, field

import numpy as np

from c3vision.utils.arrays import Floats, Ints

# Even a good decoder meets a look away or a startle, so no one showing is proof.
_LAPSE = 0.02
_STARTLE = 0.002
_LEAST_DISTRACTORS = 40
_MOST_SHIFT = 3.0
_WILD_DEVIATIONS = 3.5
_WILD_SPREAD = 7.0


@dataclass
class Showings:
    """One viewer's scores, with the row of each."""

    rows: Ints = field(default_factory=lambda: np.zeros(0, int))
    scores: Floats = field(default_factory=lambda: np.zeros(0))

    def add(self, rows: Ints, scores: Floats) -> None:
        """Add scores; NaN stands for a stimulus that has none."""
        scored = ~np.isnan(scores)
        self.rows = np.concatenate([self.rows, rows[scored]])
        self.scores = np.concatenate([self.scores, scores[scored].clip(-1e3, 1e3)])

    def claimed(self) -> Floats:
        """Take the scores at their word."""
        return _bounded(self.scores)

    def readings(self, distractor_share: Floats) -> list[tuple[float, Floats]]:
        """List the ways in which the scores may have to be read, each with a log prior.

        Most images are distractors, so their scores show what noise looks like today.
        Log-likelihood ratios with a variance v centre on -v/2 for distractors; scores
        are shifted to do so. How far targets stand out today cannot be seen from the
        distractors, so several strengths are offered, for the evidence to choose from.
        The last reading is the one to start from.

        Parameters
        ----------
        distractor_share : ndarray, shape (n_showings,)
            The probability that each showing was of a distractor.
        """
        weights = distractor_share * (self.scores != 0)  # A spoiled trial says nothing.
        if (n_distractors := weights.sum()) < _LEAST_DISTRACTORS:
            return [(0.0, self.claimed())]
        low, middle, high = np.quantile(
            self.scores, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf"
        )
        spread = max((high - low) / 2, abs(middle) ** 0.5 / 2, 1e-6)
        deviations = abs(self.scores - middle) / spread
        usual = weights * (deviations < _WILD_DEVIATIONS)
        centre = np.average(self.scores, weights=usual)
        variance = np.average((self.scores - centre) ** 2, weights=usual)
        # From a few scores, that they are honest is a better guess than their own mean.
        shift = np.clip(centre + variance / 2, -_MOST_SHIFT, _MOST_SHIFT)
        shift *= shift**2 / (
            shift**2 + 4 * variance * (1 + variance / 2) / n_distractors + 1e-12
        )
        # Wild scores below the rest cannot be targets, and suggest as many above. Those
        # above alone may be wild, or targets that stand out more than was claimed.
        n_below = np.sum((deviations > _WILD_DEVIATIONS + 0.5) & (self.scores < middle))
        n_above = np.sum(
            (deviations > _WILD_DEVIATIONS + spread) & (self.scores > middle)
        )
        wild_counts = [3 * n_below]
        if n_above > 2 * n_below + 2:
            wild_counts.append(3 * n_below + n_above)
        readings = []
        for n_wild in wild_counts:
            for strength, prior in (0.55, 0.3), (1.0, 0.7):
                ratios = strength * (
                    self.scores - shift + (1 - strength) * variance / 2
                )
                ratios = _bounded(
                    _discount(ratios, deviations, float(n_wild) / len(ratios))
                )
                readings.append((np.log(prior), np.where(self.scores == 0, 0, ratios)))
        return readings


def _discount(ratios: Floats, deviations: Floats, wild_share: float) -> Floats:
    """Move ratios toward 0 as far as their scores are better explained as wild."""
    if not wild_share:
        return ratios
    # The density of wild scores against that of distractors, as a logarithm.
    wild = np.log(wild_share / _WILD_SPREAD) + deviations.clip(max=100) ** 2 / 2 * (
        1 - _WILD_SPREAD**-2
    )
    return np.asarray(np.logaddexp(ratios, wild) - np.logaddexp(0, wild))


def _bounded(scores: Floats) -> Floats:
    """Allow for lapses: smoothly limit log-likelihood ratios to about -4 and +6."""
    as_target = np.logaddexp(np.log(1 - _LAPSE) + scores, np.log(_LAPSE))
    return np.asarray(
        as_target - np.logaddexp(np.log(1 - _STARTLE), np.log(_STARTLE) + scores)
    )
