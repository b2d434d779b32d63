"""Commands on collections."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.errors import InputError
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
    out: Annotated[Path, Option(metavar="ranking.csv", help="The file to write.")],
    scores: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE|SESSION",
            help="A table with the columns item and score. Repeat it to pool viewers.",
        ),
    ] = None,
    verdicts: options.Verdicts = None,
    prior: options.Prior = None,
    method: options.Method = defaults.METHOD,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank a whole collection from what is known of some of its items."""
    from c3vision.collection.store import Collection
    from c3vision.session.evidence import load_search, outcome
    from c3vision.session.scores import write_ranking

    if not (scores or verdicts or prior):
        raise InputError(
            "There is nothing to rank by. Give --scores, --verdicts or --prior."
        )
    check_new_file(out, overwrite, *scores or (), verdicts, prior)
    search = load_search(
        Collection.open(collection), scores or [], verdicts, prior, method
    )
    write_ranking(out, search.ranking())
    echo(
        f"{outcome(search)}\nThe ranking of all {len(search.collection)} items is "
        f"{out}."
    )


_Reviewed = Annotated[
    Path,
    Argument(metavar="SESSION|COLLECTION", help="A search's folder, or a collection."),
]


def review(source: _Reviewed) -> None:
    """Open the analyst's window: Y accepts, N rejects, Ctrl+Z undoes."""
    from c3vision.utils.screen import has_screen

    if not has_screen():
        raise InputError(
            "There is no screen. Without one, rank with `c3vision rank --verdicts`."
        )

    from c3vision.gui.review.window import run_review

    run_review(source)


def export(
    source: _Reviewed,
    out: Annotated[
        Path, Option(metavar="FILE", help=".csv, .json, .html, or a folder for copies.")
    ],
    overwrite: options.Overwrite = False,
) -> None:
    """Write out the items that were accepted in a review."""
    from c3vision.triage import export
    from c3vision.triage.review import Review

    reviewed = Review(source)
    items = export.accepted_items(reviewed)
    export.export(reviewed.collection, items, out, overwrite)
    echo(f"Exported {len(items)} items to {out}.")
