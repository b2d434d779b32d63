"""The ``c3vision`` command. Each command imports what it needs when it runs."""

import gc
import io
import logging
import sqlite3
import sys

import typer

from c3vision.cli import brainspace, footage, images, lab, live, recorded
from c3vision.utils.errors import C3VisionError

app = typer.Typer(
    help="Rank an image database from the EEG of a person who watches it flash by.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (
    live.demo,
    images.index,
    images.detect,
    footage.shots,
    footage.train_shots,
    footage.concepts,
    footage.find,
    live.calibrate,
    live.search,
    live.resume,
    live.decode,
    lab.console,
    lab.status,
    lab.control,
    lab.doctor,
    lab.report,
    lab.bids,
    recorded.train,
    recorded.replay,
    images.rank,
    images.review,
    images.export,
    live.simulate,
):
    app.command()(_command)
app.add_typer(brainspace.app, name="brainspace")


def main() -> None:
    """Run a command, ending with one line if it fails for a reason that a user can fix."""
    gc.set_threshold(100_000)  # Collecting during imports would slow every start.
    # A pipe on Windows cannot take every letter.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("c3vision")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="c3vision")
    except C3VisionError as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines())}")
    except (OSError, sqlite3.OperationalError) as error:
        sys.exit(
            f"Error: {error}. Check the path, its permissions and the free disk space."
        )
    except sqlite3.DatabaseError as error:
        sys.exit(f"Error: a .sqlite file is damaged ({error}). Restore it from a copy.")
    except MemoryError:
        sys.exit(
            "Error: there is not enough memory. Close other programs, or split the "
            "input."
        )
    finally:
        gc.freeze()  # Nor is a last collection of all that was imported of any use.
