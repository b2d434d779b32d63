"""Commands on recorded EEG."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_new_file

_OnsetUnit = Annotated[
    str | None,
    Option(
        metavar="s|ms|samples", help="The unit of a table's onsets, if not seconds."
    ),
]
_TriggerMask = Annotated[
    int,
    Option(
        metavar="BITS",
        parser=lambda text: int(str(text), 0) & 0xFFFFFF,
        help="The bits of a trigger channel that hold codes, such as 0xFF.",
    ),
]


def train(
    recordings: Annotated[
        list[Path],
        Argument(
            metavar="RECORDING...",
            help="EEG files, calibration sessions or a BIDS folder.",
        ),
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    decoder: options.Decoder = defaults.DECODER,
    target: options.TargetEvents = None,
    nontarget: options.NontargetEvents = None,
    events: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="A CSV or TSV table of events, once for each recording.",
        ),
    ] = None,
    start_from: options.StartFrom = None,
    onset_unit: _OnsetUnit = None,
    trigger_mask: _TriggerMask = defaults.TRIGGER_MASK,
    stream: options.Stream = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on recorded EEG."""
    from c3vision.eeg.formats import ReadOptions
    from c3vision.session.train import train

    check_new_file(out, overwrite, *recordings, *events or (), start_from)
    model = train(
        recordings,
        decoder=decoder,
        target=target or (),
        nontarget=nontarget or (),
        events=events or (),
        start_from=start_from,
        options=ReadOptions(None, onset_unit, trigger_mask, stream),
    )
    model.save(out)
    echo(f"{model.summary()}\nSaved the model as {out}.")


def replay(
    source: Annotated[Path, Argument(metavar="RECORDING|SESSION")],
    out: Annotated[
        Path | None, Option(metavar="scores.csv", help="The file to write.")
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="A session brings its own."),
    ] = None,
    target: options.TargetEvents = None,
    nontarget: options.NontargetEvents = None,
    stimulus: options.StimulusEvents = None,
    events: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV or TSV table of events.")
    ] = None,
    onset_unit: _OnsetUnit = None,
    trigger_mask: _TriggerMask = defaults.TRIGGER_MASK,
    stream: options.Stream = None,
    lsl: Annotated[
        bool,
        Option(
            "--lsl", help="Play the EEG and events out over LSL, in place of scoring."
        ),
    ] = False,
    speed: Annotated[
        float, Option(min=0.01, help="With --lsl: times real time.")
    ] = 1.0,
    wait: Annotated[
        bool,
        Option("--wait", help="With --lsl: start once both streams have a listener."),
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recorded EEG exactly as a live sitting would, or play it out over LSL."""
    from c3vision.eeg.formats import ReadOptions
    from c3vision.eeg.playback import play
    from c3vision.session.recorded import only_recorded, open_recorded
    from c3vision.session.replay import replay
    from c3vision.session.scores import summarise, write_scores

    if lsl == (out is not None):
        raise InputError(
            "Give either --out to score the recording, or --lsl to play it."
        )
    reading = ReadOptions(events, onset_unit, trigger_mask, stream)
    if out is None:
        play(open_recorded(only_recorded(source), reading), speed, wait)
        return
    check_new_file(out, overwrite, source, model, events)
    rows = replay(
        source,
        model,
        target=target or (),
        nontarget=nontarget or (),
        stimulus=stimulus or (),
        options=reading,
    )
    write_scores(out, rows)
    echo(f"{summarise(rows)}\nThe scores are in {out}.")
    if not any(row.item for row in rows):
        echo(
            "They name no images. To rank, give --events a table with the columns "
            "onset and item."
        )
