"""Choosing and ordering the next block."""

import numpy as np

from c3vision.ranking.belief import Belief
from c3vision.utils.arrays import Floats, Ints

# What a showing is worth against the one before it of the same item.
_REPEAT = 0.5
# The attention that goes to single doubtful items, against that for groups.
_SINGLES = 0.2
_CANDIDATES_PER_PLACE = 40
_PLACES_PER_LIKELY = 7
_GOLDEN = (5**0.5 - 1) / 2


def choose_block(
    belief: Belief,
    showings: Ints,
    walk: Ints,
    size: int,
    prevalence: float,
    random: np.random.Generator,
) -> Ints:
    """Pick the rows to show next, in order.

    An item teaches most when it bears on a likely group, is itself still doubtful and
    has been seen little. Picking at even
    steps along ``walk`` spreads a block over the collection, where picking the most
    doubtful would spend it all on one group.

    Parameters
    ----------
    belief : Belief
        What is known so far.
    showings : ndarray, shape (n_items,)
        How often each has been scored.
    walk : ndarray
        The rows that may be shown, with similar items side by side.
    size : int
        How many to pick, if there are as many.
    prevalence : float
        The largest share of them that should be targets. Distractors fill the rest.
    random : Generator
        For where the steps start, and for the order.
    """
    probabilities, promise = belief.probabilities, belief.promise
    worth = _SINGLES / probabilities.sum() * probabilities + promise / (
        promise.sum() or 1
    )
    worth = worth * (1 - probabilities) + 1e-12
    seen = np.flatnonzero(showings)
    worth[seen] *= _REPEAT ** showings[seen].clip(max=20)
    worth, chances = worth[walk], probabilities[walk]
    if len(walk) > (most := _CANDIDATES_PER_PLACE * size):
        # The candidates stand for the rest, so that the search below is quick.
        running = np.cumsum(worth, dtype=float)
        places, counts = np.unique(_steps(running, most, random), return_counts=True)
        walk, chances, worth = walk[places], chances[places], counts.astype(float)
    size = min(size, len(walk))
    risks = np.minimum(belief.caution * chances, 1).astype(float)
    for penalty in 0, *np.geomspace(0.25, 64, 25):
        inclusion = _inclusion(worth * np.exp(-penalty * risks), size)
        if inclusion @ risks <= prevalence * size:
            break
    chosen = _steps(np.cumsum(inclusion), size, random)
    likeliest_first = chosen[np.argsort(-chances[chosen])]
    return np.asarray(walk[_spaced(likeliest_first, random)])


def _steps(running: Floats, count: int, random: np.random.Generator) -> Ints:
    """Sample at even steps through cumulative weights."""
    steps = (np.arange(count) + random.uniform(0.001, 0.999)) * running[-1] / count
    return np.asarray(np.searchsorted(running, steps))


def _inclusion(weights: Floats, size: int) -> Floats:
    """Make chances of being picked that follow the weights, sum to ``size`` and stay within 1."""
    descending = np.sort(weights)[::-1]
    rest = np.cumsum(descending[::-1])[::-1][:size]
    scales = (size - np.arange(size)) / rest
    return np.asarray(
        np.minimum(
            weights * scales[np.argmax(descending[:size] * scales <= 1 + 1e-12)], 1
        )
    )


def _spaced(likeliest_first: Ints, random: np.random.Generator) -> Ints:
    """Order a block so that the attentional blink of one likely target hides no other."""
    size = len(likeliest_first)
    n_likely = size // _PLACES_PER_LIKELY
    slots = _PLACES_PER_LIKELY * np.arange(n_likely) + random.integers(3, 5, n_likely)
    # Golden-ratio steps keep the very likeliest furthest apart.
    slots = slots[
        np.argsort(np.argsort((random.random() + _GOLDEN * np.arange(n_likely)) % 1))
    ]
    block = np.empty_like(likeliest_first)
    block[
        np.concatenate(
            [slots, random.permutation(np.setdiff1d(np.arange(size), slots))]
        )
    ] = likeliest_first
    return block
