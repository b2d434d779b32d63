"""The tables of scores and of the ranking."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from c3vision.decoding.validation import Validation
from c3vision.utils.errors import listing
from c3vision.utils.tables import write_columns, write_table

if TYPE_CHECKING:
    from c3vision.decoding.model import Score
    from c3vision.ranking.search import Ranking

SCORES_FILE = "scores.csv"
RANKING_FILE = "ranking.csv"
_LEAST_FOR_AUC, _NEAR_CHANCE = 10, 0.55


@dataclass(frozen=True)
class ScoreRow:
    """One stimulus.

    Attributes
    ----------
    onset : float
        Seconds from the first sample of the recording.
    item : str
        What was shown, if that is known.
    label : int | None
        1 for a known target, 0 for a known distractor.
    score : float | None
        The natural log of the likelihood ratio, target to distractor.
    reason : str
        Why there is no score, or what spoiled it.
    repaired : str
        The channels that were faulty in its epoch, and estimated from the others.
    block : int | None
        The block of a session, from 1.
    timing : str
        ``late`` or ``short`` if a frame was dropped; the image is then shown again.
    """

    onset: float
    item: str
    label: int | None
    score: float | None
    reason: str
    repaired: str
    block: int | None = None
    timing: str = ""

    @classmethod
    def of(
        cls,
        onset: float,
        item: str,
        label: int | None,
        score: "Score",
    ) -> "ScoreRow":
        """Make a row from a decoder's outcome."""
        label = None if label is None else int(label)
        return cls(onset, item, label, score.value, score.reason, score.repaired)


def summarise(rows: Sequence[ScoreRow]) -> str:
    """Say how many stimuli were scored, and what happened to the others."""
    scored = [row for row in rows if row.score is not None]
    text = f"Scored {len(scored)} of {len(rows)} stimuli."
    if reasons := Counter(row.reason for row in rows if row.reason):
        text += f" Marked: {listing(f'{why} ({count})' for why, count in reasons.most_common())}."
    repairs = Counter(name for row in scored for name in row.repaired.split())
    if faulty := [name for name, count in repairs.items() if count > len(scored) / 4]:
        text += (
            f" Often faulty, and estimated from the other channels: {listing(faulty)}."
        )
    return text + _against_labels([row for row in scored if row.label is not None])


def _against_labels(rows: Sequence[ScoreRow]) -> str:
    is_target = np.array([row.label for row in rows], bool)
    if min(is_target.sum(), (~is_target).sum()) < _LEAST_FOR_AUC:
        return ""
    measured = Validation.of(np.array([row.score for row in rows]), is_target)
    text = f" Against the labels, the AUC is {measured.auc:.3f}."
    if measured.low < _NEAR_CHANCE:
        text += " That may be chance: check that the events and the model belong to this recording."
    return text


def write_scores(path: Path, rows: Iterable[ScoreRow]) -> None:
    """Write scores.csv."""
    write_table(
        path,
        [field.name for field in fields(ScoreRow)],
        (vars(row).values() for row in rows),
    )


def write_ranking(path: Path, ranking: "Ranking") -> None:
    """Write ranking.csv."""
    ranks = range(1, len(ranking.ids) + 1)
    # Nine decimals are written several times faster than seventeen digits.
    probabilities = ranking.probabilities.round(9).tolist()
    write_columns(
        path, {"rank": ranks, "item": ranking.ids, "probability": probabilities}
    )
