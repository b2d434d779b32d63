"""How well held-out scores tell targets from distractors."""

from dataclasses import dataclass

import numpy as np

from c3vision.utils.arrays import Bools, Floats

# Below this, a search of a thousand images mostly misses its target.
USABLE_AUC = 0.70


@dataclass(frozen=True)
class Validation:
    """The area under the ROC curve, with a 95% interval."""

    auc: float
    low: float
    high: float
    n_targets: int
    n_distractors: int

    @classmethod
    def of(cls, scores: Floats, is_target: Bools) -> "Validation":
        """Measure scores. The interval is DeLong's, on the logit scale."""
        targets, others = np.sort(scores[is_target]), np.sort(scores[~is_target])
        beaten, beating = _share_below(others, targets), _share_below(targets, others)
        auc = float(beaten.mean())
        # These two floors keep a perfect record on few trials from looking certain.
        centre = (auc * len(targets) + 0.05) / (len(targets) + 0.1)
        variance = beaten.var() / len(targets) + beating.var() / len(others)
        variance = max(variance, centre * (1 - centre) / (10 * len(targets)))
        odds = (
            centre
            / (1 - centre)
            * np.exp(np.array([-1.96, 1.96]) * variance**0.5 / (centre * (1 - centre)))
        )
        low, high = (odds / (1 + odds)).tolist()
        return cls(auc, min(low, auc), max(high, auc), len(targets), len(others))

    @property
    def usable(self) -> bool:
        """Whether the calibration is good enough to search with."""
        return self.auc >= USABLE_AUC and self.low > 0.6

    def summary(self) -> str:
        """Give the figure, and say plainly if it is too weak."""
        text = (
            f"Cross-validated AUC {self.auc:.3f} (95% interval {self.low:.3f} to "
            f"{self.high:.3f}), from {self.n_targets} targets and "
            f"{self.n_distractors} distractors."
        )
        if self.usable:
            return text
        return (
            f"{text} This calibration is too weak to search with, which needs a sure "
            f"{USABLE_AUC:.2f}. Check the electrodes, and that the targets are the "
            "right ones and easy to spot; then record more."
        )


def _share_below(ordered: Floats, values: Floats) -> Floats:
    """For each value, the share of ``ordered`` below it, with ties counting half."""
    places = np.searchsorted(ordered, values, "left") + np.searchsorted(
        ordered, values, "right"
    )
    return np.asarray(places / (2 * len(ordered)))
