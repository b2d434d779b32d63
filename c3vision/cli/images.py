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
        list[Path] | None,
        Argument(
            metavar="SOURCE...", help="Folders or files: images, videos or scenes."
        ),
    ] = None,
    chip: Annotated[
        str | None,
        Option(
            metavar="PX", help="Cut scenes into chips of so many pixels, or as in 80m."
        ),
    ] = None,
    overlap: Annotated[
        float, Option(metavar="SHARE", help="How much of a chip the next one repeats.")
    ] = defaults.OVERLAP,
    bands: Annotated[
        str | None,
        Option(
            metavar="R,G,B", help="A scene's bands, by number or name; or one band."
        ),
    ] = None,
    stretch: Annotated[
        str,
        Option(metavar="NAME", help="A scene's contrast: auto, linear, log or none."),
    ] = "auto",
    area: Annotated[
        Path | None,
        Option(metavar="FILE", help="Polygons or boxes of the scenes to index."),
    ] = None,
    allow_remote: Annotated[
        bool, Option("--allow-remote", help="Let a VRT file fetch remote data.")
    ] = False,
    detector: options.Detector = defaults.DETECTOR,
    longest_shot: Annotated[
        float, Option(metavar="SECONDS", help="A longer shot becomes several items.")
    ] = defaults.LONGEST_SHOT,
    visual: Annotated[
        str,
        Option(metavar="NAME", help="embedding; or sift, weaker but with no download."),
    ] = "embedding",
    features: Annotated[
        Path | None,
        Option(
            metavar="FILE.npz", help="Your own embeddings: arrays `ids` and `features`."
        ),
    ] = None,
    weights: options.Weights = defaults.WEIGHTS,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn images, videos or scenes into a collection, or update one."""
    from c3vision.collection import indexing, scenes

    chosen = bands.replace(",", " ").split() if bands else None
    chips = scenes.Chips(
        chip or scenes.LEAST_CHIP, overlap, chosen, stretch, area, allow_remote
    )
    if chip is None and chips != scenes.Chips(scenes.LEAST_CHIP):
        raise InputError(
            "Those options are for scenes. Add --chip PX, or leave them out."
        )
    indexing.index(
        sources or [],
        out,
        chip=None if chip is None else chips,
        detector=detector,
        longest_shot=longest_shot,
        visual=visual,
        features=features,
        weights=weights,
        scheduler=scheduler,
        overwrite=overwrite,
    )


def detect(
    collection: options.CollectionPath,
    out: Annotated[Path, Option(metavar="COLLECTION", help="A new folder.")],
    examples: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Points or boxes on a few targets (GeoJSON, shapefile, CSV), or "
            "pictures of them. Without any, candidates are what stands out.",
        ),
    ] = None,
    detections: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Your own detector's points or boxes, with a confidence.",
        ),
    ] = None,
) -> None:
    """Make a collection of chips that are centred on likely targets in scenes."""
    from c3vision.collection.scenes import detection

    detection.detect(collection, out, examples=examples or [], detections=detections)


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
    query: options.Query = None,
    method: options.Method = defaults.METHOD,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank a whole collection from what is known of some of its items."""
    from c3vision.collection.store import Collection
    from c3vision.session.evidence import load_search, outcome
    from c3vision.session.scores import write_ranking

    opened = Collection.open(collection)
    if not (scores or verdicts or prior or query) and opened.prior is None:
        raise InputError(
            "There is nothing to rank by. Give --scores, --verdicts, --prior or "
            "--query."
        )
    check_new_file(out, overwrite, *scores or (), verdicts, prior)
    if out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(
            f"`rank` writes CSV. For {out.suffix}, use `c3vision export --scores FILE "
            "--ranked N`."
        )
    search = load_search(opened, scores or [], verdicts, prior, method, query=query)
    write_ranking(out, search.ranking())
    echo(
        f"{outcome(search)}\nThe ranking of all {len(search.collection)} items is "
        f"{out}."
    )


def review(source: options.Reviewed, scores: options.ReviewedScores = None) -> None:
    """Open the analyst's window: Y accepts, N rejects, Ctrl+Z undoes."""
    from c3vision.utils.screen import has_screen

    if not has_screen():
        raise InputError(
            "There is no screen. Without one, rank with `c3vision rank --verdicts`."
        )

    from c3vision.gui.review.window import run_review

    run_review(source, scores)


def export(
    source: options.Reviewed,
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help=".csv, .json, .html, .trec or a folder for copies; for scenes also "
            ".shp, .gpkg, .geojson, .kml, or .tif for the heat map.",
        ),
    ],
    scores: options.ReviewedScores = None,
    ranked: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The first N of the ranking, accepted or not."),
    ] = None,
    fill: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Fill the accepted out to N with similar items."
        ),
    ] = None,
    combine: Annotated[
        str,
        Option(metavar="score|rank", help="How --fill combines words and concepts."),
    ] = "score",
    bracket: Annotated[
        bool, Option(help="Let --fill take the neighbouring shots first.")
    ] = True,
    topic: Annotated[str, Option(metavar="ID", help="For a TREC run.")] = "1",
    overwrite: options.Overwrite = False,
) -> None:
    """Write out the items that were accepted in a review, or the ranking."""
    from c3vision.triage.export import Request, export_review

    request = Request(out, overwrite, ranked, fill, combine, bracket, topic)
    echo(export_review(source, request, scores))
