"""Learning the brain imaging space, and placing a collection in it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from c3vision.brainspace.connectivity import PearsonConnectivity
from c3vision.brainspace.runs import Run, Viewing
from c3vision.brainspace.selection import AnovaCFS
from c3vision.brainspace.twin_gp import TwinGP
from c3vision.collection import sift
from c3vision.collection.building import derive, same_items
from c3vision.collection.comparing import feature_source, source_features
from c3vision.collection.store import Collection
from c3vision.utils.archives import read_archive, write_archive
from c3vision.utils.arrays import Floats, Ints, batches, unit
from c3vision.utils.errors import InputError, check_choice, check_type, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike, as_path, check_new_folder, one_or_several

FORMAT_VERSION = 1
VISUALS = ("embedding", "sift")
MOST_ITEMS, MOST_CORRELATIONS = 5000, 200_000_000
_N_FOLDS, _N_NEIGHBOURS, _LEAST_PER_CLASS = 5, 3, 3
_ITEMS_AT_ONCE = 4096


@dataclass(frozen=True)
class BrainSpace:
    """The connections that tell categories apart, and a map to them from how items look.

    Attributes
    ----------
    looks : ndarray, shape (n_viewed, n_visual)
        The visual features of the items that were viewed.
    responses : ndarray, shape (n_viewed, n_connections)
        Their selected correlations.
    pairs : ndarray, shape (n_connections, 2)
        The regions of each connection, counted from 0.
    centres : ndarray, shape (n_regions, 3)
        In millimetres; NaN if they are not known.
    vocabulary : ndarray, shape (n_words, 128)
        The visual words, if the features are SIFT's.
    about : dict
        The kind of ``visual`` features, the regions' ``names``, and what `summary` says.
    """

    looks: Floats
    responses: Floats
    pairs: Ints
    centres: Floats
    vocabulary: Floats
    about: dict[str, Any]

    @classmethod
    def fit(
        cls,
        collection: Collection | PathLike,
        runs: Run | Sequence[Run],
        visual: str | None = None,
    ) -> "BrainSpace":
        """Learn from runs in which some of a collection's items were viewed.

        Parameters
        ----------
        collection : Collection
            Has the viewed items.
        runs : Run | sequence of Run
            Of one person or several. The correlations of an item that is repeated are averaged.
        visual : str | None
            ``embedding`` or ``sift``; by default, what the collection was indexed with.
        """
        collection = Collection.open(collection)
        runs = one_or_several(runs)
        for run in runs:
            check_type("A run", run, Run, "Run(FILE, regions)")
        visual = visual or ("sift" if collection.kind == "sift" else "embedding")
        check_choice("kind of visual features", visual, VISUALS)
        by_item, first_runs = _gather(collection, runs)
        categories = np.array([viewings[0].category for viewings in by_item.values()])
        correlations = _correlations(list(by_item.values()))
        selector = AnovaCFS().fit(correlations, categories)
        names, regions = next(iter(by_item.values()))[0].names, runs[0].regions
        n_regions = len(names)
        vocabulary = (
            sift.learn_words(collection.thumbnail_jpegs, collection.ids)
            if visual == "sift"
            else np.zeros((0, 128))
        )
        about = {
            "visual": visual if visual == "sift" else feature_source(collection),
            "names": names,
            "n_relevant": int(np.count_nonzero(selector.pvalues_ < selector.alpha)),
            "accuracy": _accuracy(correlations, categories, first_runs),
            "chance": float(
                np.unique(categories, return_counts=True)[1].max() / len(categories)
            ),
        }
        return cls(
            _looks(collection, collection.rows(by_item), vocabulary),
            correlations[:, selector.selected_],
            np.transpose(np.triu_indices(n_regions, 1))[selector.selected_],
            regions.centres if regions else np.full((n_regions, 3), np.nan),
            vocabulary,
            about,
        )

    def apply(self, collection: Collection | PathLike, out: PathLike) -> Collection:
        """Make a collection of the same items, whose features are the predicted connections."""
        collection = Collection.open(collection)
        if self.about["visual"] not in ("sift", feature_source(collection)):
            raise InputError(
                f"{collection.path} has other features than this space was fitted on. "
                "Index it in the same way, or fit with --visual sift."
            )
        check_new_folder(as_path(out))
        regressor, parts = TwinGP().fit(self.looks, self.responses), []
        with progress_bar("Mapping", len(collection), "items") as bar:
            for run in batches(len(collection), _ITEMS_AT_ONCE):
                rows = np.r_[run]
                parts.append(
                    regressor.predict(_looks(collection, rows, self.vocabulary))
                )
                bar.update(len(rows))
        contents = same_items(collection, np.vstack(parts, dtype=np.float32))
        derive(collection, as_path(out), contents, kind="brain space", embedder=None)
        return Collection(out)

    def summary(self) -> str:
        """Say what was selected, and whether the brain's responses tell the categories apart."""
        about, n_regions = self.about, len(self.centres)
        n_pairs = n_regions * (n_regions - 1) // 2
        text = (
            f"Of {n_pairs:,} connections, {about['n_relevant']:,} passed the ANOVA "
            f"(about {n_pairs * AnovaCFS().alpha:,.0f} would by chance), and "
            f"{len(self.pairs)} were selected."
        )
        if (accuracy := about["accuracy"]) is None:
            return f"{text} They may tell only runs apart: show several categories in each run."
        chance = about["chance"]
        text += f" They tell the category of {accuracy:.0%} of held-out items; "
        text += f"guessing gives {chance:.0%}."
        if accuracy < chance + 2 * np.sqrt(chance * (1 - chance) / len(self.looks)):
            text += " That is no better than chance: the space may mean nothing. Scan more items."
        return text

    @property
    def connections(self) -> list[tuple[str, str]]:
        """The names of each connection's regions."""
        return [(self.about["names"][a], self.about["names"][b]) for a, b in self.pairs]

    def save(self, path: PathLike) -> None:
        """Write arrays and JSON."""
        arrays = {name: value for name, value in vars(self).items() if name != "about"}
        write_archive(as_path(path), FORMAT_VERSION, self.about, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "BrainSpace":
        """Read what `save` wrote."""
        with read_archive(
            as_path(path), FORMAT_VERSION, "brain space", "`c3vision brainspace fit`"
        ) as (about, arrays):
            space = cls(**arrays, about=about)
            TwinGP().fit(space.looks, space.responses)
            space.summary()
        return space


def _gather(
    collection: Collection, runs: Sequence[Run]
) -> tuple[dict[str, list[Viewing]], Ints]:
    """Give each item's viewings, with the regions in the first run's order, and its first run."""
    by_item: dict[str, list[Viewing]] = defaultdict(list)
    first_runs: dict[str, int] = {}
    regions: list[str] = []
    for number, run in enumerate(runs):
        viewings = run.viewings()
        if not all(one.item for one in viewings) or not viewings:
            raise InputError(
                f"The events of {run.path} do not say what was shown. Add a "
                f"column item, with ids of {collection.path}."
            )
        own = viewings[0].names
        regions = regions or own
        if sorted(own) != sorted(regions):
            raise InputError(
                f"{runs[0].path} and {run.path} differ in the regions "
                f"{listing(sorted(set(own) ^ set(regions)))}. Give all runs the same."
            )
        order = np.argsort(own, kind="stable")[
            np.argsort(np.argsort(regions, kind="stable"))
        ]
        for one in viewings:
            by_item[one.item].append(
                replace(one, signals=one.signals[:, order], names=regions)
            )
            first_runs.setdefault(one.item, number)
    collection.rows(by_item)
    if torn := [
        item
        for item, some in by_item.items()
        if len({one.category for one in some}) > 1
    ]:
        raise InputError(
            f"The events give {listing(torn)} more than one trial_type. Keep one for "
            "each item."
        )
    names, counts = np.unique(
        [some[0].category for some in by_item.values()], return_counts=True
    )
    if len(names) < 2 or counts.min() < _LEAST_PER_CLASS or len(by_item) > MOST_ITEMS:
        found = listing(
            f"{count} of {name}" for name, count in zip(names, counts, strict=True)
        )
        raise InputError(
            f"The viewed items are {found}. Give at least {_LEAST_PER_CLASS} each of "
            f"two trial types, and at most {MOST_ITEMS} in all."
        )
    return by_item, np.array(list(first_runs.values()))


def _correlations(by_item: list[list[Viewing]]) -> Floats:
    """Give each item's correlations, averaged over its viewings by Fisher's z."""
    n_pairs = math.comb(n_regions := len(by_item[0][0].names), 2)
    if len(by_item) * n_pairs > MOST_CORRELATIONS:
        raise InputError(
            f"{len(by_item)} items in {n_regions} regions have over "
            f"{MOST_CORRELATIONS:,} correlations. Give fewer regions."
        )
    means = np.empty((len(by_item), n_pairs), np.float32)
    with progress_bar("Correlating", len(by_item), "items") as bar:
        for mean, viewings in zip(means, by_item, strict=True):
            each = PearsonConnectivity().transform([one.signals for one in viewings])
            mean[:] = np.tanh(np.arctanh(each.clip(-0.999999, 0.999999)).mean(axis=0))
            bar.update()
    return means


def _accuracy(correlations: Floats, categories: Any, runs: Ints) -> float | None:
    """Cross-validate with the selection inside each fold, by runs if each category has several.

    None if no run mixes categories, since runs then differ for any reason at all.
    """
    names, counts = np.unique(categories, return_counts=True)
    if len(set(zip(runs, categories, strict=True))) == len(set(runs)):
        return None
    n_runs = min(len(set(runs[categories == name])) for name in names)
    if n_runs >= _LEAST_PER_CLASS:
        folds = GroupKFold(min(_N_FOLDS, n_runs)).split(correlations, groups=runs)
    else:
        folds = StratifiedKFold(min(_N_FOLDS, counts.min())).split(
            correlations, categories
        )
    pipeline = make_pipeline(AnovaCFS(), KNeighborsClassifier(_N_NEIGHBOURS))
    return float(cross_val_score(pipeline, correlations, categories, cv=folds).mean())


def _looks(collection: Collection, rows: Ints, vocabulary: Floats) -> Floats:
    if len(vocabulary):
        return sift.count_words(
            collection.thumbnail_jpegs, collection.ids_at(rows), vocabulary
        )
    return unit(source_features(collection, rows))
