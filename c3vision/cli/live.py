"""Commands that run in real time."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.errors import InputError


def demo(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default, a new c3vision-demo-N here."),
    ] = None,
    headless: options.Headless = False,
    images: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Your images, a subfolder for each class."),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="SUBFOLDER", help="The class to look for.")
    ] = None,
    difficulty: options.Difficulty = defaults.DIFFICULTY,
    weights: options.Weights = defaults.WEIGHTS,
    seed: options.Seed = None,
) -> None:
    """Run the whole loop with a simulated viewer, in about three minutes."""
    from c3vision.session import demo
    from c3vision.utils.screen import has_screen

    headless = headless or not has_screen()
    sheet, panels = demo.demo(
        out,
        images,
        target,
        headless=headless,
        difficulty=difficulty,
        weights=weights,
        seed=seed,
    )
    for panel in panels:
        echo(f"{panel.title} (simulated): {panel.caption}.")
    echo(f"The contact sheet is {sheet}.")
    if not headless:
        from c3vision.gui.review.window import run_review

        run_review(sheet.parent / "search")


def calibrate(
    collection: options.CollectionPath,
    target: Annotated[
        list[str],
        Option(metavar="SUBFOLDER", help="The images to look for. May be repeated."),
    ],
    out: options.SessionOut,
    protocol: options.ProtocolFile = None,
    decoder: options.Decoder = defaults.DECODER,
    start_from: options.StartFrom = None,
    stream: options.LiveStream = None,
    network: options.Network = False,
    unit: options.Unit = None,
    cap: options.Cap = None,
    simulate: Annotated[
        bool,
        Option("--simulate", help="Use a simulated viewer who looks for --target."),
    ] = False,
    difficulty: options.Difficulty = defaults.DIFFICULTY,
    headless: options.Headless = False,
    seed: options.Seed = None,
) -> None:
    """Flash blocks with known targets, and train a model on the viewer's EEG."""
    from c3vision.session import live
    from c3vision.session.plan import Plan
    from c3vision.session.protocol import Protocol

    plan = Plan(
        kind="calibration",
        collection=collection,
        targets=tuple(target),
        protocol=Protocol.load(protocol),
        decoder=decoder,
        model=start_from,
        source=options.source(stream, network, unit, cap),
        simulate=tuple(target) if simulate else (),
        difficulty=difficulty,
        headless=headless,
        seed=seed,
    )
    echo(live.run(plan, out))


def _subfolders(values: list[str] | None) -> list[str] | None:
    # It is a mere flag of `calibrate`, and so is easily given bare.
    if any(value.startswith("--") for value in values or []):
        raise BadParameter("Name the subfolder that the simulated viewer looks for.")
    return values


def search(
    collection: options.CollectionPath,
    model: options.ModelPath,
    out: options.SessionOut,
    preview: Annotated[
        list[Path] | None,
        Option(
            metavar="PICTURE",
            help="Shows the viewer what to look for. May be repeated.",
        ),
    ] = None,
    protocol: options.ProtocolFile = None,
    verdicts: options.Verdicts = None,
    prior: options.Prior = None,
    query: options.Query = None,
    method: options.Method = defaults.METHOD,
    stream: options.LiveStream = None,
    network: options.Network = False,
    unit: options.Unit = None,
    cap: options.Cap = None,
    simulate: Annotated[
        list[str] | None,
        Option(
            metavar="SUBFOLDER",
            callback=_subfolders,
            help="Use a simulated viewer who looks for these.",
        ),
    ] = None,
    difficulty: options.Difficulty = defaults.DIFFICULTY,
    headless: options.Headless = False,
    seed: options.Seed = None,
) -> None:
    """Flash images, score each from the EEG, and rank the whole collection."""
    from c3vision.session import live
    from c3vision.session.plan import Plan
    from c3vision.session.protocol import Protocol

    plan = Plan(
        kind="search",
        collection=collection,
        model=model,
        previews=tuple(preview or ()),
        protocol=Protocol.load(protocol),
        verdicts=verdicts,
        prior=prior,
        query=query,
        method=method,
        source=options.source(stream, network, unit, cap),
        simulate=tuple(simulate or ()),
        difficulty=difficulty,
        headless=headless,
        seed=seed,
    )
    echo(live.run(plan, out))


def resume(
    session: options.SessionPath,
    stream: Annotated[
        str | None,
        Option(metavar="NAME", help="The EEG stream, if its name has changed."),
    ] = None,
    headless: options.Headless = False,
) -> None:
    """Carry on with a calibration or search that was stopped or has crashed."""
    from c3vision.session import live

    echo(live.resume(session, headless=headless, stream=stream))


def decode(
    model: options.ModelPath,
    markers: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A marker stream, or a trigger channel such as Trig1."
        ),
    ] = None,
    stimulus: Annotated[
        list[str] | None,
        Option(metavar="EVENT", help="Score only these markers. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="SESSION", help="Also record the EEG and the scores."),
    ] = None,
    stream: options.LiveStream = None,
    network: options.Network = False,
    unit: options.Unit = None,
    cap: options.Cap = None,
    seconds: options.Seconds = None,
) -> None:
    """Score the markers of your own experiment, and publish the scores on LSL."""
    from c3vision.decoding.model import Model
    from c3vision.session import decode

    decode.decode(
        Model.load(model),
        source=options.source(stream, network, unit, cap),
        markers=markers,
        stimuli=tuple(stimulus or ()),
        out=out,
        seconds=seconds,
    )


def simulate(
    collection: Annotated[
        Path | None,
        Argument(metavar="[COLLECTION]", help="The images that will be shown."),
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="SUBFOLDER", help="What the viewer looks for.")
    ] = None,
    difficulty: options.Difficulty = defaults.DIFFICULTY,
    person: Annotated[
        int, Option(min=0, metavar="N", help="Picks the viewer's head.")
    ] = 0,
    seconds: options.Seconds = None,
    seed: options.Seed = None,
) -> None:
    """Stream a simulated viewer's EEG over LSL, as a BioSemi would, until Ctrl+C."""
    import time

    from c3vision.collection.store import Collection
    from c3vision.simulation.amplifier import Amplifier, Simulation

    if bool(collection) != bool(target):
        raise InputError(
            "Give a COLLECTION and --target together, or neither for resting EEG."
        )
    simulation = Simulation((), difficulty, person, seed)
    if collection and target:
        simulation = Simulation.looking_for(
            Collection.open(collection), target, difficulty, person, seed
        )
    amplifier = Amplifier(simulation)
    echo(
        f"Streaming simulated EEG as 'BioSemi', source id {amplifier.source_id}. "
        "Ctrl+C stops."
    )
    began = time.monotonic()
    amplifier.run(
        until=lambda: seconds is not None and time.monotonic() - began > seconds
    )
