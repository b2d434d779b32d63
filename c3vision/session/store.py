"""A session as it lies on disk. docs/formats.md describes the files."""

import logging
import math
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import filelock

from c3vision.acquisition.messages import Found, Onset
from c3vision.decoding.model import Score
from c3vision.eeg.channels import Layout
from c3vision.eeg.events import NAMES, Event
from c3vision.eeg.recorder import read_back
from c3vision.eeg.recording import Recording
from c3vision.session.scores import SCORES_FILE, ScoreRow, write_scores
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_new_folder

FORMAT_VERSION = 1
DATABASE = "session.sqlite"
EEG_FILE = "recording.vhdr"
UNFINISHED = Score(None, "the sitting ended first")
DISCARDED = Score(None, "its block was repeated")
_LOCK = "session.lock"
_SCHEMA = """
CREATE TABLE stimuli (
    serial INTEGER PRIMARY KEY, block INTEGER NOT NULL, item TEXT NOT NULL,
    label INTEGER, model TEXT, duration REAL, timing TEXT, sample INTEGER,
    score REAL, reason TEXT, repaired TEXT
);
CREATE TABLE blocks (
    block INTEGER PRIMARY KEY, size INTEGER NOT NULL, state TEXT NOT NULL, auc REAL
);
CREATE TABLE commands (command TEXT NOT NULL);
"""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stimulus:
    """One showing of an item; a row of the table ``stimuli``."""

    serial: int
    block: int
    item: str
    label: int | None
    model: str | None
    duration: float | None
    timing: str
    sample: int | None
    score: Score


def is_session(path: Path) -> bool:
    """Tell whether a path is a session's folder."""
    return (path / DATABASE).is_file()


class SessionStore:
    """The record of one sitting. Each change is on disk when its call returns."""

    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        self._database = database

    @classmethod
    def create(
        cls,
        path: Path,
        kind: str,
        found: Found,
        ch_names: Sequence[str],
        **properties: Any,
    ) -> "SessionStore":
        """Start a session in a folder from `make_folder`."""
        properties |= {
            "key": secrets.token_hex(8),
            "kind": kind,
            "simulated": found.simulated,
            "layout": asdict(found.layout),
            "ch_names": ch_names,
        }
        return cls(
            path,
            Database.open_or_create(
                path / DATABASE, FORMAT_VERSION, _SCHEMA, **properties
            ),
        )

    @staticmethod
    def make_folder(path: Path) -> None:
        """Make a new folder that only its owner can read."""
        check_new_folder(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(0o700, exist_ok=True)
        path.chmod(0o700)

    @classmethod
    def open(cls, path: Path) -> "SessionStore":
        """Open a session's folder."""
        if not is_session(path):
            raise InputError(
                f"{path} is not a session. Give the --out folder of `c3vision "
                "calibrate` or `c3vision search`."
            )
        return cls(path, Database.open(path / DATABASE, FORMAT_VERSION))

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    @contextmanager
    def recording_into(self) -> Iterator[None]:
        """Hold the session for a live sitting, and leave its tables current."""
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(timeout=1)
        except filelock.Timeout:
            raise InputError(
                f"{self.path} is running now. Stop it first, with `c3vision control`."
            ) from None
        with lock:
            # In this mode no reader, such as the console, can hold up a write.
            self._database.execute("PRAGMA journal_mode = WAL")
            self.take_commands()
            try:
                yield
            finally:
                # The cause is already on its way.
                with suppress(OSError, sqlite3.Error):
                    self.write_scores()
                    self._database.execute("PRAGMA busy_timeout = 500")
                    self._database.execute("PRAGMA journal_mode = DELETE")

    @property
    def running(self) -> bool:
        """Whether a sitting is recording into it now."""
        try:  # A moment's patience, since another reader may be asking the same.
            with filelock.FileLock(self.path / _LOCK, timeout=0.03, poll_interval=0.01):
                return False
        except filelock.Timeout:
            return True
        except OSError:  # A copy that cannot be written to.
            return False

    @property
    def properties(self) -> dict[str, Any]:
        """What was set up and measured, and the latest ``note`` for the operator."""
        return self._database.properties()

    def set_properties(self, **values: Any) -> None:
        """Store properties."""
        with self._database:
            self._database.set_properties(**values)

    @property
    def layout(self) -> Layout:
        """The recorded channels."""
        stored = self.properties["layout"]
        return Layout(
            str(self.path),
            stored["sfreq"],
            tuple(stored["names"]),
            tuple(stored["eeg"]),
        )

    def recording(self) -> Recording:
        """Open the EEG so far, with an event for each stimulus that counts."""
        events = [
            Event(s.sample, NAMES[s.label], item=s.item)
            for s in self.stimuli()
            if s.sample is not None and s.score != DISCARDED
        ]
        recording = read_back(self.path / EEG_FILE, self.layout)
        return replace(recording, events=events, simulated=self.properties["simulated"])

    def blocks(self) -> list[tuple[int, str, float | None]]:
        """List each block's number, state (begun, done, make-up or discarded) and AUC so far."""
        return self._database.execute(
            "SELECT block, state, auc FROM blocks ORDER BY block"
        ).fetchall()

    def aucs(self) -> list[float]:
        """List a calibration's cross-validated AUC after each block that counts; NaN if none."""
        done = (auc for _, state, auc in self.blocks() if state == "done")
        return [math.nan if auc is None else auc for auc in done]

    @property
    def n_done(self) -> int:
        """How many blocks were shown to their end, and count."""
        return sum(state == "done" for _, state, _ in self.blocks())

    def begin_block(self, size: int) -> int:
        """Open a block, and return its number."""
        self._write("INSERT INTO blocks (size, state) VALUES (?, 'begun')", [(size,)])
        return self.blocks()[-1][0]

    def trials(self, block: int) -> list[tuple[str, bool | None]]:
        """List the items and labels that a block was planned with."""
        rows = self._database.execute(
            """SELECT item, label FROM stimuli WHERE block = :block ORDER BY serial
            LIMIT (SELECT size FROM blocks WHERE block = :block)""",
            {"block": block},
        )
        return [(item, None if label is None else bool(label)) for item, label in rows]

    def set_block(self, block: int, state: str) -> None:
        """Note that a block is done, or discarded."""
        self._write("UPDATE blocks SET state = ? WHERE block = ?", [(state, block)])

    def set_auc(self, block: int, auc: float) -> None:
        """Note the cross-validated AUC of a calibration up to a block."""
        self._write("UPDATE blocks SET auc = ? WHERE block = ?", [(auc, block)])

    def plan(
        self, block: int, trials: Sequence[tuple[str, bool | None]], model: str | None
    ) -> range:
        """Note the items and labels that are about to be shown, and return their serials."""
        (first,) = self._database.execute("SELECT count(*) FROM stimuli").fetchone()
        self._write(
            "INSERT INTO stimuli (serial, block, item, label, model) VALUES "
            "(?,?,?,?,?)",
            [(at, block, *trial, model) for at, trial in enumerate(trials, first)],
        )
        return range(first, first + len(trials))

    def add_stimulus(self, onset: Onset, model: str) -> None:
        """Note a stimulus that another program has shown."""
        self.plan(1, [(onset.text, onset.label)], model)
        self.set_sample(onset.serial, onset.sample)

    def set_shown(
        self, serials: range, durations: list[float], faults: list[str]
    ) -> None:
        """Note how long each image stayed on the screen, and whether late or short."""
        query = "UPDATE stimuli SET duration = ?, timing = ? WHERE serial = ?"
        self._write(query, list(zip(durations, faults, serials, strict=False)))

    def set_sample(self, serial: int, sample: int | None) -> None:
        """Note where in the recording an image appeared."""
        self._write(
            "UPDATE stimuli SET sample = ? WHERE serial = ?", [(sample, serial)]
        )

    def set_score(self, serial: int, score: Score) -> None:
        """Note an image's score, or why it has none."""
        query = "UPDATE stimuli SET score=?, reason=?, repaired=? WHERE serial=?"
        self._write(query, [(score.value, score.reason, score.repaired, serial)])

    def send_command(self, command: str) -> None:
        """Leave a command for the sitting that is running."""
        self._write("INSERT INTO commands VALUES (?)", [(command,)])

    def take_commands(self) -> list[str]:
        """Return the commands that are waiting, and remove them."""
        rows = self._database.execute("SELECT rowid, command FROM commands").fetchall()
        if rows:
            self._write(
                "DELETE FROM commands WHERE rowid = ?", [row[:1] for row in rows]
            )
        return [command for _, command in rows]

    def stimuli(self, after: int = -1) -> list[Stimulus]:
        """List what was shown, in order, with serials over ``after``."""
        discarded = {block for block, state, _ in self.blocks() if state == "discarded"}
        rows = self._database.execute(
            """SELECT * FROM stimuli WHERE coalesce(duration, sample, reason) IS NOT NULL
            AND serial > ? ORDER BY serial""",
            [after],
        )
        stimuli = []
        for serial, block, item, label, model, duration, timing, sample, *kept in rows:
            score = UNFINISHED if kept[1] is None else Score(*kept)
            score = DISCARDED if block in discarded else score
            stimuli.append(
                Stimulus(
                    serial,
                    block,
                    item,
                    label,
                    model,
                    duration,
                    timing or "",
                    sample,
                    score,
                )
            )
        return stimuli

    def write_scores(self) -> None:
        """Bring scores.csv up to date."""
        with unless_open_elsewhere(SCORES_FILE):
            write_scores(self.path / SCORES_FILE, self.score_rows(self.stimuli()))

    def score_rows(self, stimuli: Sequence[Stimulus]) -> list[ScoreRow]:
        """Make the rows of scores.csv. One with no EEG repeats the onset before it."""
        sfreq, sample, rows = self.layout.sfreq, 0, []
        for shown in stimuli:
            sample = sample if shown.sample is None else shown.sample
            row = ScoreRow.of(sample / sfreq, shown.item, shown.label, shown.score)
            rows.append(replace(row, block=shown.block, timing=shown.timing))
        return rows

    def _write(self, query: str, rows: Sequence[Sequence[object]]) -> None:
        with self._database:
            self._database.executemany(query, rows)


@contextmanager
def unless_open_elsewhere(name: str) -> Iterator[None]:
    """Carry on if a table cannot be replaced, as on Windows while a spreadsheet has it."""
    try:
        yield
    except PermissionError:
        logger.warning("%s is open elsewhere; close it to let it update.", name)
