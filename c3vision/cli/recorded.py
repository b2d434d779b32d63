"""Commands on recorded EEG."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from c3vision import defaults
from c3vision.cli import options
from c3vision.utils.storage import check_new_file


def train(
    recordings: Annotated[
        list[Path],
        Argument(metavar="RECORDING...", help="EEG files, or calibration sessions."),
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    decoder: options.Decoder = defaults.DECODER,
    target: Annotated[list[str] | None, Option(metavar="EVENT")] = None,
    nontarget: Annotated[list[str] | None, Option(metavar="EVENT")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on recorded EEG."""
    from c3vision.session import offline

    check_new_file(out, overwrite)
    model = offline.train(
        recordings,
        decoder=decoder,
        target=target or ["target"],
        nontarget=nontarget or ["nontarget"],
    )
    model.save(out)
    echo(f"Cross-validated AUC {model.validation['auc']:.3f}. The model is {out}.")


def replay(
    source: Annotated[Path, Argument(metavar="RECORDING|SESSION")],
    out: Annotated[Path, Option(metavar="scores.csv")],
    model: Annotated[
        Path | None, Option(metavar="MODEL", help="A session brings its own.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recorded EEG exactly as a live sitting would."""
    from c3vision.decoding.model import Model
    from c3vision.session import offline
    from c3vision.session.scores import write_scores

    check_new_file(out, overwrite)
    rows = offline.replay(source, Model.load(model) if model else None)
    write_scores(out, rows)
    echo(f"Scored {len(rows)} stimuli into {out}.")
