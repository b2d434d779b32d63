"""Commands around a sitting: checking, watching, steering and reporting."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from c3vision.cli import options
from c3vision.utils.errors import InputError, RigError
from c3vision.utils.storage import check_new_file


def console(
    session: Annotated[
        Path | None,
        Argument(
            metavar="[SESSION]", help="A sitting to watch. Without one, start your own."
        ),
    ] = None,
    screen: Annotated[
        int | None,
        Option(min=0, metavar="N", help="The operator's monitor; by default the last."),
    ] = None,
    network: options.Network = False,
) -> None:
    """Open the operator's window: start, watch and steer a sitting."""
    from c3vision.utils.screen import has_screen

    if not has_screen():
        raise RigError(
            "There is no screen. Use `c3vision status` and `c3vision control`."
        )

    from c3vision.gui.console.window import run_console

    run_console(session, network, screen)


def status(
    session: options.SessionPath,
    watch: Annotated[
        bool, Option("--watch", help="Repeat until the sitting ends.")
    ] = False,
) -> None:
    """Print a sitting's progress, electrodes, timing, AUC and best images."""
    from c3vision.session.monitor import Monitor

    monitor = Monitor(session)
    echo("\n".join(monitor.lines()))
    while watch and monitor.progress().running:
        time.sleep(3)
        echo("\n".join(["", *monitor.lines()]))


def control(
    session: options.SessionPath,
    command: Annotated[str, Argument(metavar="pause|continue|repeat|stop")],
) -> None:
    """Steer a running sitting. `repeat` discards the latest block and shows it again."""
    from c3vision.session.control import send_command

    send_command(session, command)
    echo(f"Asked {session} to {command}.")


def doctor(
    protocol: options.ProtocolFile = None,
    photodiode: Annotated[
        str | None,
        Option(
            metavar="CHANNEL",
            help="Do a timing run, with a light sensor on this channel.",
        ),
    ] = None,
    stream: options.LiveStream = None,
    network: options.Network = False,
    unit: options.Unit = None,
    cap: options.Cap = None,
) -> None:
    """Check the libraries, the EEG and the screen. The exit code is 1 if any has a problem."""
    from c3vision.session.doctor import check_rig
    from c3vision.session.protocol import Protocol
    from c3vision.session.timing import timing_run

    rig = (
        options.source(stream, network, unit, cap),
        Protocol.load(protocol).display(headless=False),
    )
    fine = True
    for finding in [timing_run(*rig, photodiode)] if photodiode else check_rig(*rig):
        echo(finding)
        fine &= finding.fine
    raise Exit(0 if fine else 1)


def report(
    session: options.SessionPath,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="By default, report.html in the session."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one HTML page with a session's figures and top images."""
    from c3vision.report.page import write_report

    if out:
        check_new_file(out, overwrite)
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                "A report is a web page. Give --out a name that ends in .html."
            )
    write_report(session, out := out or session / "report.html")
    echo(f"The report is {out}.")


def bids(
    session: options.SessionPath,
    out: Annotated[
        Path, Option(metavar="FOLDER", help="A new or existing BIDS data set.")
    ],
    subject: Annotated[
        str, Option(metavar="CODE", help="The participant's code; never a name.")
    ] = "01",
    label: Annotated[
        str | None, Option("--session", metavar="CODE", help="The BIDS session.")
    ] = None,
    mains: Annotated[
        float | None, Option(min=1, metavar="HZ", help="The power line's frequency.")
    ] = None,
) -> None:
    """Export a session's EEG and events as EEG-BIDS."""
    from c3vision.session.bids import export_bids

    echo(f"Exported to {export_bids(session, out, subject, label, mains)}.")
