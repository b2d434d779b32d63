"""Setting up a search from users' tables of scores, verdicts and priors."""

from collections.abc import Sequence
from pathlib import Path

from c3vision import defaults
from c3vision.collection.item_tables import read_numbers, read_prior, read_verdicts
from c3vision.collection.store import Collection
from c3vision.ranking.search import Search
from c3vision.retrieval.finder import Finder
from c3vision.session.scores import SCORES_FILE
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError

# So many honest scores cannot all be positive.
_MANY = 50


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
    if len({scores_table(path).resolve() for path in scores}) < len(scores):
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
        chances = read_prior(prior, collection)
    search = Search(
        collection, seed, method=method, prior=chances, prevalence=prevalence
    )
    for path in scores:
        items, values = read_scores(path, collection)
        search.add_scores(items, values, viewer=path)
    if verdicts:
        for item, is_target in read_verdicts(verdicts, collection).items():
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
    items, values = read_numbers(scores_table(path), ("score",), collection, allow_none)
    if len(values) >= _MANY and 0 <= min(values) < max(values) <= 1:
        raise InputError(
            f"All {len(values)} scores in {path} lie between 0 and 1, as "
            "probabilities do. Give log-likelihood ratios, log(p / (1 - p)), or "
            "a detector's probabilities as --prior."
        )
    return items, values


def scores_table(path: Path) -> Path:
    """Find the table that a path stands for, which may be a session's."""
    return path / SCORES_FILE if path.is_dir() else path
