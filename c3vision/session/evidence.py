"""Setting up a search from users' tables of scores, verdicts and priors."""

import math
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from c3vision import defaults
from c3vision.collection.store import Collection
from c3vision.ranking.search import Search
from c3vision.retrieval.finder import Finder
from c3vision.session.scores import SCORES_FILE
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError
from c3vision.utils.tables import read_table

# So many honest scores cannot all be positive.
_MANY = 50
_PRIOR_COLUMNS = ("probability", "confidence", "prior")
_VERDICT_COLUMNS = ("label", "verdict", "target")


def load_search(
    collection: Collection,
    scores: Sequence[Path],
    verdicts: Path | None = None,
    prior: Path | None = None,
    method: str = defaults.METHOD,
    seed: int | None = None,
    prevalence: float = defaults.PREVALENCE,
    query: str | None = None,
) -> Search:
    """Make a search from files. Each table or session in ``scores`` is one viewer."""
    if len(
        {(path / SCORES_FILE if path.is_dir() else path).resolve() for path in scores}
    ) < len(scores):
        raise InputError(
            "The same scores are given twice, and would count double. Give each once."
        )
    chances: dict[str, float] | Floats | None = None
    if query and prior:
        raise InputError("Give either --query or --prior.")
    if query:
        if not len((matches := Finder(collection).query(query)).rows):
            raise InputError(
                f"Nothing like {query!r} is said in {collection.path}. Try other "
                "words with `c3vision find`."
            )
        chances = matches.prior
    if prior:
        items, values = _read_numbers(prior, _PRIOR_COLUMNS, collection)
        # Of several detections in one image, the most confident counts.
        chances = dict(
            sorted(zip(items, values, strict=True), key=lambda pair: pair[1])
        )
    search = Search(
        collection, seed, method=method, prior=chances, prevalence=prevalence
    )
    for path in scores:
        items, values = read_scores(path, collection)
        if len(values) >= _MANY and 0 <= min(values) < max(values) <= 1:
            raise InputError(
                f"All {len(values)} scores in {path} lie between 0 and 1, as "
                "probabilities do. Give log-likelihood ratios, log(p / (1 - p)), or "
                "a detector's probabilities as --prior."
            )
        search.add_scores(items, values, viewer=path)
    for item, is_target in _read_verdicts(verdicts, collection) if verdicts else []:
        search.add_verdict(item, is_target)
    return search


def outcome(search: Search) -> str:
    """Say what a search has found so far."""
    if search.found:
        return f"Found: {search.n_found} likely targets."
    return "Nothing found." if search.finished else "Nothing found so far."


def read_scores(
    path: Path, collection: Collection, allow_none: bool = False
) -> tuple[list[str], list[float]]:
    """Read the items and scores of a table or session, without the rows that have no score."""
    return _read_numbers(
        path / SCORES_FILE if path.is_dir() else path,
        ("score",),
        collection,
        allow_none,
    )


def read_concept_labels(
    path: Path, collection: Collection
) -> dict[str, dict[str, bool]]:
    """Read which items show which concepts; with no column of labels, all that are listed do."""
    table = read_table(path, ["item", "concept"])
    flags = (
        table.flags("label") if "label" in table.columns else [True] * len(table.lines)
    )
    if flags is None:
        raise InputError(
            f"{path} has more than yes and no in its column label. Write 1 or 0."
        )
    rows = zip(
        table.lines, table.texts("item"), table.texts("concept"), flags, strict=True
    )
    filled = [
        (line, item, name, flag)
        for line, item, name, flag in rows
        if name and flag is not None
    ]
    labels: dict[str, dict[str, bool]] = {}
    spellings: dict[str, str] = {}
    items = _identify(path, [row[:2] for row in filled], collection)
    for item, (line, _, name, flag) in zip(items, filled, strict=True):
        known = labels.setdefault(
            spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name),
            {},
        )
        if known.setdefault(item, flag) != flag:
            raise InputError(
                f"{path}, line {line} contradicts an earlier label of {item}. Keep "
                "one of them."
            )
    return labels


def _read_numbers(
    path: Path,
    columns: tuple[str, ...],
    collection: Collection,
    allow_none: bool = False,
) -> tuple[list[str], list[float]]:
    table = read_table(path, ["item", columns])
    column = next(name for name in columns if name in table.columns)
    rows = zip(table.lines, table.texts("item"), table.numbers(column), strict=True)
    filled = [row for row in rows if not math.isnan(row[2])]
    if not (filled or allow_none):
        raise InputError(
            f"{path} has nothing in its column {column}. Check that it is the right "
            "file."
        )
    return _identify(path, [row[:2] for row in filled], collection), [
        row[2] for row in filled
    ]


def _read_verdicts(path: Path, collection: Collection) -> list[tuple[str, bool]]:
    table = read_table(path, ["item", _VERDICT_COLUMNS])
    column = next(name for name in _VERDICT_COLUMNS if name in table.columns)
    if (flags := table.flags(column)) is None:
        raise InputError(
            f"{path} has more than yes and no in its column {column}. Write 1 or 0, "
            "or leave the cell empty."
        )
    rows = zip(table.lines, table.texts("item"), flags, strict=True)
    filled = [(line, item, flag) for line, item, flag in rows if flag is not None]
    items = _identify(path, [row[:2] for row in filled], collection)
    verdicts: dict[str, bool] = {}
    for item, (line, _, flag) in zip(items, filled, strict=True):
        if verdicts.setdefault(item, flag) != flag:
            raise InputError(
                f"{path}, line {line} contradicts an earlier verdict on {item}. Keep "
                "one of them."
            )
    return list(verdicts.items())


def _identify(
    path: Path, cells: list[tuple[int, str]], collection: Collection
) -> list[str]:
    for line, item in cells:
        if not item:
            raise InputError(
                f"{path}, line {line} names no item. Fill in the image's id; for a "
                "replay, give --events a table with an item column."
            )
    items = [item.replace("\\", "/") for _, item in cells]
    try:
        collection.rows(items)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    return items
