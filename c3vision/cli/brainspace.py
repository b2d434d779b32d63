"""Commands on the brain imaging space."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

from c3vision.cli import options
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_new_file

app = Typer(help="A feature space learnt from fMRI.", no_args_is_help=True)


def _files(description: str) -> Any:
    return Option(
        metavar="FILE", help=f"{description} Give it once, or once for each run."
    )


@app.command()
def fit(
    collection: options.CollectionPath,
    runs: Annotated[
        list[Path],
        Argument(
            metavar="RUN...", help="NIfTI runs, or tables of regions' time series."
        ),
    ],
    out: Annotated[
        Path,
        Option(metavar="MODEL", help="The file to write. A figure goes beside it."),
    ],
    landmarks: Annotated[
        list[Path] | None, _files("A table of x, y and z, in mm.")
    ] = None,
    radius: Annotated[
        float,
        Option(min=0, max=50, metavar="MM", help="Of the sphere around a landmark."),
    ] = 5.0,
    atlas: Annotated[list[Path] | None, _files("A NIfTI image of labels.")] = None,
    events: Annotated[
        list[Path] | None, _files("If not beside the run, by its BIDS name.")
    ] = None,
    confounds: Annotated[
        list[Path] | None, _files("If not beside the run, by fMRIPrep's name.")
    ] = None,
    tr: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Between volumes, if the files do not say."),
    ] = None,
    lag: Annotated[
        float,
        Option(min=0, max=20, metavar="SECONDS", help="Of the haemodynamic response."),
    ] = 4.5,
    visual: Annotated[
        str | None, Option(metavar="NAME", help="embedding, or sift as in the paper.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn the space from runs in which some of a collection's items were viewed."""
    from c3vision.brainspace import BrainSpace, Regions, Run
    from c3vision.brainspace.figure import draw_connections
    from c3vision.collection.store import Collection

    if landmarks and atlas:
        raise InputError("Give either --landmarks or --atlas.")
    if tables := [path for path in runs if path.stem.endswith("events")]:
        raise InputError(
            f"{tables[0]} holds events, and no run. Write --events before each such "
            "file."
        )
    figure = out.with_name(f"{out.stem}-connections.png")
    for path in out, figure:
        check_new_file(
            path,
            overwrite,
            *runs,
            *landmarks or (),
            *atlas or (),
            *events or (),
            *confounds or (),
        )
    regions = [Regions.from_landmarks(path, radius) for path in landmarks or []]
    regions += map(Regions.from_atlas, atlas or [])
    columns = [
        _for_each(runs, values, name)
        for values, name in [
            (regions, "--landmarks or --atlas"),
            (events, "--events"),
            (confounds, "--confounds"),
        ]
    ]
    described = [
        Run(path, where, table, noise, tr, lag)
        for path, where, table, noise in zip(runs, *columns, strict=True)
    ]
    space = BrainSpace.fit(Collection.open(collection), described, visual)
    space.save(out)
    echo(f"{space.summary()}\nSaved the model as {out}.")
    echo(f"Connections: {listing(map(' with '.join, space.connections))}.")
    draw_connections(space, figure)
    echo(f"The figure is {figure}.")


def _for_each(runs: list[Path], values: list[Any] | None, name: str) -> list[Any]:
    if values and len(values) not in (1, len(runs)):
        raise InputError(
            f"There are {len(runs)} runs. Give {name} once, or once for each."
        )
    return (values or [None]) * (len(runs) // len(values or [None]))


@app.command()
def apply(
    collection: options.CollectionPath,
    model: Annotated[
        Path, Option("--model", metavar="MODEL", help="From `brainspace fit`.")
    ],
    out: Annotated[Path, Option(metavar="COLLECTION", help="A new folder.")],
) -> None:
    """Place all of a collection's items in the space, as a new collection."""
    from c3vision.brainspace import BrainSpace
    from c3vision.collection.store import Collection

    placed = BrainSpace.load(model).apply(Collection.open(collection), out)
    echo(f"{out} holds {len(placed)} items, in {placed.features.shape[1]} dimensions.")


@app.command()
def query(
    collection: options.CollectionPath,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="The examples' ids.")],
    top: Annotated[int, Option(min=1, metavar="V", help="How many to list.")] = 20,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For precision at V: columns item and concept. By default, folders.",
        ),
    ] = None,
) -> None:
    """List the items most like some examples, by manifold ranking, with the precision at V."""
    from c3vision.collection.item_tables import read_concept_labels
    from c3vision.collection.store import Collection
    from c3vision.retrieval.finder import Finder

    opened = Collection.open(collection)
    matches = Finder(opened).spread(items)
    folders = {item.rpartition("/")[0] for item in items}
    relevant = [] if "" in folders else opened.in_folders(folders)
    if labels:
        concepts = read_concept_labels(labels, opened).values()
        relevant = [
            i
            for known in concepts
            if any(map(known.get, items))
            for i in known
            if known[i]
        ]
    for row in matches.rows[:top]:
        echo(f"{matches.scores[row]:.3f}  {opened.ids[row]}")
    if relevant:
        echo(f"Precision at {top}: {matches.precision_at(top, relevant):.2f}")
