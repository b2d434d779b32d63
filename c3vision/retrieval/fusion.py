"""Learning concepts: an SVM for each modality, fused by logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from c3vision.collection.item_tables import read_concept_labels
from c3vision.collection.items import shots_beside
from c3vision.collection.store import Collection
from c3vision.retrieval.concepts import Concepts
from c3vision.retrieval.modalities import describe_items
from c3vision.retrieval.random_field import couple
from c3vision.utils.arrays import Floats, Ints, batches
from c3vision.utils.errors import InputError, check_type, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike, as_path
from c3vision.utils.threads import parallel_map

MOST_LABELLED, MOST_CONCEPTS = 10_000, 500
_N_FOLDS, _LEAST_EXAMPLES = 4, 2
_LEAST_NEGATIVES, _N_PRESUMED = 5, 200
# An SVM's cost grows with the square of its examples, and its worth hardly at all.
_MOST_PER_CLASS = 1000
_MOST_SHARING = 64
_ITEMS_AT_ONCE = 2048
# Neighbours say less than a shot itself, so their weights are shrunk more.
_NEIGHBOUR_SCALE, _OWN_SCALE = 0.5, 1.0

Labels = Mapping[str, Mapping[str, bool]]


def learn_concepts(
    collection: Collection | PathLike, labels: Labels | PathLike, *, field: bool = False
) -> Concepts:
    """Learn concepts, give every item their probabilities, and store those with the collection.

    Parameters
    ----------
    collection : Collection | path-like
        Any kind.
    labels : mapping | path-like
        For each concept, which items show it and which do not. An item that is labelled
        only for other concepts counts as not showing it. A table has the columns ``item``,
        ``concept`` and perhaps ``label``.
    field : bool
        Let related concepts inform each other, by the paper's random field.

    Returns
    -------
    Concepts
        These, and those that were learnt before under other names.
    """
    collection = Collection.open(collection)
    if not isinstance(labels, Mapping):
        labels = read_concept_labels(as_path(labels), collection)
    for name, known in labels.items():
        check_type(
            f"The labels of {name!r}",
            known,
            Mapping,
            "a dict from ids to True or False",
        )
        if odd := [label for label in known.values() if label not in (False, True)]:
            raise InputError(f"A label is True or False, and not {odd[0]!r}.")
    earlier, examples = Concepts.load(collection), Examples.of(collection, labels)
    margins = svm_margins(describe_items(collection), examples)
    log_odds = fuse(margins, examples, collection)
    if field:
        log_odds = couple(log_odds, examples.rows, examples.shows)
    probabilities = expit(log_odds).astype(np.float32)
    for at, known in enumerate(labels.values()):
        probabilities[collection.rows(known), at] = list(known.values())
    concepts = earlier.updated(Concepts(list(labels), probabilities))
    concepts.save(collection)
    return concepts


@dataclass(frozen=True)
class Examples:
    """The rows to learn from, ascending, and which concepts each of them shows."""

    rows: Ints
    shows: Floats

    @classmethod
    def of(cls, collection: Collection, labels: Labels) -> "Examples":
        """Check labels, and add random items as counter-examples where there are next to none."""
        if not 0 < len(labels) <= MOST_CONCEPTS:
            raise InputError(
                f"There are {len(labels)} concepts. Give 1 to {MOST_CONCEPTS}."
            )
        rows = np.unique(
            np.concatenate([collection.rows(known) for known in labels.values()])
        )
        if len(rows) > MOST_LABELLED:
            raise InputError(
                f"{len(rows):,} items are labelled. Keep {MOST_LABELLED:,} of them."
            )
        positives = [
            collection.rows(i for i, yes in known.items() if yes)
            for known in labels.values()
        ]
        if len(rows) - max(map(len, positives)) < _LEAST_NEGATIVES:
            others = np.random.default_rng(0).permutation(
                np.setdiff1d(np.arange(len(collection)), rows)
            )
            rows = np.union1d(
                rows, others[: min(_N_PRESUMED, len(others) // 4 + _LEAST_EXAMPLES)]
            )
        shows = np.array([np.isin(rows, some) for some in positives], np.float32).T
        counts = np.minimum(shows.sum(axis=0), (1 - shows).sum(axis=0))
        if scarce := [
            name for name, n in zip(labels, counts, strict=True) if n < _LEAST_EXAMPLES
        ]:
            raise InputError(
                f"There is too little to learn {listing(map(repr, scarce))} from. "
                f"Give each concept {_LEAST_EXAMPLES} items that show it and "
                f"{_LEAST_EXAMPLES} that do not."
            )
        return cls(rows, shows)


def svm_margins(described: Mapping[str, Floats], examples: Examples) -> Floats:
    """Give the SVMs' outputs, of shape ``(n_modalities, n_items, n_concepts)``.

    An example's output comes from a fold that left it out, so that fusing is not misled.
    """
    n_concepts, n_items = examples.shows.shape[1], len(next(iter(described.values())))
    margins = np.empty((len(described), n_items, n_concepts), np.float32)
    with progress_bar("Training SVMs", len(described) * n_concepts, "SVMs") as bar:
        for output, vectors in zip(margins, described.values(), strict=True):
            known = vectors[examples.rows]
            kernel, fits = euclidean_distances(known, squared=True), []
            width = float(kernel.mean()) or 1.0
            np.exp(np.divide(kernel, -width, out=kernel), out=kernel)
            for fit in parallel_map(partial(_cross_fit, kernel), examples.shows.T):
                fits.append(fit)
                bar.update()
            weights, biases, held_out = map(np.array, zip(*fits, strict=True))
            for batch in batches(n_items, _ITEMS_AT_ONCE):
                similarities = rbf_kernel(vectors[batch], known, 1 / width)
                output[batch] = similarities @ weights.T.astype(np.float32) + biases
            output[examples.rows] = held_out.T
    return margins


def fuse(margins: Floats, examples: Examples, collection: Collection) -> Floats:
    """Give each item's log odds of each concept, from its margins and its neighbours' in time."""
    views: list[Ints] = [np.arange(len(collection))]
    if collection.has_shots:
        views.extend(shots_beside(collection.parts, views[0]))
    scales = np.repeat([1, *[_NEIGHBOUR_SCALE] * (len(views) - 1)], len(margins))
    centres = margins.mean(axis=1, keepdims=True)

    def inputs(concept: int, rows: Ints | slice) -> Floats:
        centred = margins[:, :, concept] - centres[:, :, concept]
        return np.asarray(
            np.vstack([centred[:, view[rows]] for view in views]).T * scales
        )

    sharing = _thinned(np.arange(margins.shape[2]), _MOST_SHARING)
    log_odds = np.empty(margins.shape[1:], np.float32)
    with threadpool_limits(1):
        # A few examples cannot weigh the modalities, so concepts start from shared weights.
        shared = LogisticRegression(C=10, max_iter=500).fit(
            np.vstack([inputs(at, examples.rows) for at in sharing]),
            examples.shows.T[sharing].ravel(),
        )
        basis = np.column_stack([shared.coef_[0], _OWN_SCALE * np.eye(len(scales))])
        for at, shows in enumerate(examples.shows.T):
            model = LogisticRegression(max_iter=500).fit(
                inputs(at, examples.rows) @ basis, shows
            )
            log_odds[:, at] = model.decision_function(inputs(at, slice(None)) @ basis)
    return log_odds


def _cross_fit(kernel: Floats, shows: Floats) -> tuple[Floats, float, Floats]:
    """Give the mean weights and bias of the folds' SVMs, and the held-out outputs."""
    n_folds = int(min(_N_FOLDS, shows.sum(), (1 - shows).sum()))
    rows = np.sort(
        np.concatenate(
            [_thinned(np.flatnonzero(shows == c), _MOST_PER_CLASS) for c in (0, 1)]
        )
    )
    weights, bias, held_out = np.zeros(len(shows)), 0.0, np.zeros(len(rows))
    # Unshuffled, so that neighbouring shots mostly share a fold.
    for train, test in StratifiedKFold(n_folds).split(rows, shows[rows]):
        svm, used = SVC(kernel="precomputed", C=3, class_weight="balanced"), rows[train]
        with config_context(assume_finite=True):
            svm.fit(kernel[np.ix_(used, used)], shows[used])
        support, duals = used[svm.support_], svm.dual_coef_[0]
        held_out[test] = kernel[np.ix_(rows[test], support)] @ duals + svm.intercept_
        weights[support] += duals / n_folds
        bias += svm.intercept_[0] / n_folds
    support = np.flatnonzero(weights)
    outputs = weights[support].astype(kernel.dtype) @ kernel[support] + bias
    outputs[rows] = held_out
    return weights, bias, outputs


def _thinned(rows: Ints, most: int) -> Ints:
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int))
