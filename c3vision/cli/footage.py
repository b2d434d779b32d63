"""Commands on videos, concepts and queries."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_new_file


def shots(
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video file.")],
    out: Annotated[Path, Option(metavar="shots.csv", help="The file to write.")],
    detector: options.Detector = defaults.DETECTOR,
    kappa: Annotated[
        int | None,
        Option(
            metavar="1..11",
            help="For knn, the votes that make a boundary; fewer find more.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List a video's shots: start, end (in seconds) and transition."""
    from c3vision.collection.video.shots import find_shots
    from c3vision.utils.tables import write_table

    check_new_file(out, overwrite, video)
    found = find_shots(video, detector, kappa)
    rows = (
        (round(shot.start, 6), round(shot.end, 6), shot.transition) for shot in found
    )
    write_table(out, ["start", "end", "transition"], rows)
    echo(f"Wrote {len(found)} shots to {out}.")


def train_shots(
    videos: Annotated[
        list[Path],
        Argument(
            metavar="VIDEO...", help="Each with its true shots in NAME.shots.csv."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The detector to write.")],
    detector: Annotated[
        str, Option(metavar="NAME", help="network, or the paper's knn.")
    ] = defaults.DETECTOR,
    lag: Annotated[
        int, Option(metavar="5|10", help="For knn, the frames to each side.")
    ] = 10,
    reduction: Annotated[
        str, Option(metavar="NAME", help="For knn: mi, random or none.")
    ] = "mi",
    kappa: Annotated[
        int, Option(metavar="1..11", help="For knn, the votes that make a boundary.")
    ] = 6,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a shot detector on your own videos."""
    from c3vision.collection.video import training

    training.train_shots(
        videos,
        out,
        detector=detector,
        lag=lag,
        reduction=reduction,
        kappa=kappa,
        overwrite=overwrite,
    )
    echo(f"Use it with --detector {out}.")


def concepts(
    source: options.Reviewed,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table with the columns item and concept, and perhaps label (1 or "
            "0).",
        ),
    ] = None,
    name: Annotated[
        str | None,
        Option(
            "--name",
            metavar="NAME",
            help="Learn the review's verdicts as this concept.",
        ),
    ] = None,
    field: Annotated[
        bool, Option("--field", help="Let related concepts inform each other.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write each item's vector as CSV."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn concepts from labelled items or from verdicts, for `find` and the review window."""
    from c3vision.collection.item_tables import read_concept_labels
    from c3vision.retrieval.fusion import learn_concepts
    from c3vision.triage.origin import open_reviewed
    from c3vision.triage.verdicts import read_record
    from c3vision.utils.tables import write_table

    if not (labels or name):
        raise InputError(
            "There is nothing to learn from. Give --labels FILE, or --name for the "
            "verdicts."
        )
    if out:
        check_new_file(out, overwrite, labels)
    collection = open_reviewed(source).collection
    known = read_concept_labels(labels, collection) if labels else {}
    if name:
        verdicts = read_record(source).verdicts.items()
        known[name] = known.get(name, {}) | {
            i: yes for i, yes in verdicts if i in collection.row_of
        }
    learnt = learn_concepts(collection, known, field=field)
    if out:
        rows = zip(
            collection.ids,
            learnt.probabilities.astype(float).round(5).tolist(),
            strict=True,
        )
        write_table(
            out, ["item", *learnt.names], ([item, *values] for item, values in rows)
        )
    echo(f"{collection.path} has the concepts {listing(learnt.names, 20)}.")


def find(
    collection: options.CollectionPath,
    words: Annotated[
        list[str] | None, Argument(metavar="WORDS...", help="What is said.")
    ] = None,
    mode: Annotated[
        str, Option(metavar="NAME", help="exact, lsa (by meaning) or combined.")
    ] = defaults.TEXT_SEARCH,
    image: Annotated[
        list[Path] | None, Option(metavar="FILE", help="An example picture.")
    ] = None,
    like: Annotated[
        list[str] | None, Option(metavar="ITEM", help="An item to find more of.")
    ] = None,
    concept: Annotated[
        str | None, Option(metavar="NAME", help="From `c3vision concepts`.")
    ] = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many to print.")] = 10,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write all matches as CSV.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find items by words, by a picture, by other items or by a concept."""
    from c3vision.collection.store import Collection
    from c3vision.retrieval.finder import Finder
    from c3vision.triage.entries import matched_entries
    from c3vision.triage.export import export

    if out:
        check_new_file(out, overwrite, *image or ())
    opened = Collection.open(collection)
    matches = Finder(opened).query(
        " ".join(words or []),
        mode=mode,
        images=image or [],
        like=like or [],
        concept=concept,
    )
    for entry in matched_entries(matches, top):
        said = "".join(filter(str.isprintable, str(entry.fields.get("transcript", ""))))
        echo(f"{entry.fields['score']:.2f}  {entry.item}  {said[:70]}".rstrip())
    echo(matches.summary())
    if out and len(matches.rows):
        echo(export(opened, matched_entries(matches, len(opened)), out, overwrite))
