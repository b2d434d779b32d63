"""Commands on collections."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.storage import check_new_file


def index(
    out: Annotated[
        Path, Option(metavar="COLLECTION", help="The folder to make or update.")
    ],
    sources: Annotated[
        list[Path] | None, Argument(metavar="SOURCE...", help="Folders of images.")
    ] = None,
    features: Annotated[
        Path | None,
        Option(
            metavar="FILE.npz", help="Your own embeddings: arrays `ids` and `features`."
        ),
    ] = None,
    weights: options.Weights = defaults.WEIGHTS,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn folders of images into a collection, or update one."""
    from c3vision.collection import indexing

    indexing.index(
        sources or [], out, features=features, weights=weights, overwrite=overwrite
    )


def rank(
    collection: options.CollectionPath,
    scores: Annotated[
        Path, Option(metavar="FILE", help="A table with the columns item and score.")
    ],
    out: Annotated[Path, Option(metavar="ranking.csv")],
    method: options.Method = defaults.METHOD,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank a whole collection from the scores of some of its items."""
    from c3vision.collection.store import Collection
    from c3vision.ranking.search import Search
    from c3vision.session.scores import read_scores, write_ranking

    check_new_file(out, overwrite)
    search = Search(Collection.open(collection), method=method)
    search.add_scores(*read_scores(scores))
    write_ranking(out, search.ranking())
    echo(f"Ranked {len(search.collection)} items into {out}.")
