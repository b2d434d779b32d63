"""A session as it lies on disk. docs/formats.md describes the files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from c3vision.acquisition.messages import Onset, Source
from c3vision.decoding.model import Score
from c3vision.session.scores import SCORES_FILE, ScoreRow, write_scores
from c3vision.utils.errors import InputError
from c3vision.utils.storage import Database, check_new_folder

FORMAT_VERSION = 1
DATABASE = "session.sqlite"
EEG_FILE = "eeg.vhdr"
_SCHEMA = """
CREATE TABLE stimuli (
    serial INTEGER PRIMARY KEY, block INTEGER NOT NULL, item TEXT NOT NULL,
    label INTEGER, model TEXT, duration REAL, sample INTEGER, score REAL, reason TEXT,
    repaired TEXT
);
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
        source: Source,
        ch_names: Sequence[str],
        **properties: Any,
    ) -> "SessionStore":
        """Start a session in a new folder, which only its owner can read."""
        check_new_folder(path)
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)
        properties |= {
            "kind": kind,
            "simulated": source.simulated,
            "sfreq": source.layout.sfreq,
            "ch_names": ch_names,
        }
        return cls(
            path,
            Database.create(path / DATABASE, FORMAT_VERSION, _SCHEMA, **properties),
        )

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

    @property
    def properties(self) -> dict[str, Any]:
        """What was set up and measured at the start."""
        return self._database.properties()

    def plan_block(
        self, items: Sequence[str], labels: Sequence[bool | None], model: str | None
    ) -> tuple[int, range]:
        """Note what is about to be shown, and return the block's number and serials."""
        query = "SELECT coalesce(max(block) + 1, 1), count(*) FROM stimuli"
        block, first = self._database.execute(query).fetchone()
        serials = range(first, first + len(items))
        with self._database:
            self._database.executemany(
                "INSERT INTO stimuli (serial, block, item, label, model) VALUES (?, "
                "?, ?, ?, ?)",
                [
                    (at, block, *row, model)
                    for at, *row in zip(serials, items, labels, strict=True)
                ],
            )
        return block, serials

    def add_stimulus(self, onset: Onset, model: str) -> None:
        """Note a stimulus that another program has shown."""
        with self._database:
            self._database.execute(
                "INSERT INTO stimuli (serial, block, item, label, model, sample) "
                "VALUES (?, 1, ?, ?, ?, ?)",
                [onset.serial, onset.text, onset.label, model, onset.sample],
            )

    def set_durations(self, serials: range, durations: Sequence[float]) -> None:
        """Note how long each image that was shown stayed on the screen."""
        with self._database:
            self._database.executemany(
                "UPDATE stimuli SET duration = ? WHERE serial = ?",
                zip(durations, serials, strict=False),
            )

    def set_sample(self, serial: int, sample: int) -> None:
        """Note where in the recording an image appeared."""
        with self._database:
            self._database.execute(
                "UPDATE stimuli SET sample = ? WHERE serial = ?", [sample, serial]
            )

    def set_score(self, serial: int, score: Score) -> None:
        """Note an image's score, or why it has none."""
        with self._database:
            self._database.execute(
                "UPDATE stimuli SET score = ?, reason = ?, repaired = ? WHERE serial "
                "= ?",
                [score.value, score.reason, score.repaired, serial],
            )

    def stimuli(self, block: int | None = None) -> list[Stimulus]:
        """List what was shown, in one block or in all, in order."""
        rows = self._database.execute(
            """SELECT * FROM stimuli WHERE coalesce(duration, sample, reason) IS NOT NULL
            AND block = coalesce(?, block) ORDER BY serial""",
            [block],
        )
        unfinished = Score(None, "the sitting ended first")
        return [
            Stimulus(
                serial,
                block,
                item,
                label,
                model,
                duration,
                sample,
                unfinished if outcome[1] is None else Score(*outcome),
            )
            for serial, block, item, label, model, duration, sample, *outcome in rows
        ]

    def write_scores(self) -> None:
        """Bring scores.csv up to date."""
        try:
            write_scores(self.path / SCORES_FILE, self.score_rows(self.stimuli()))
        except PermissionError:  # On Windows, while a spreadsheet has it open.
            logger.warning(
                "%s is open elsewhere; close it to let it update.", SCORES_FILE
            )

    def score_rows(self, stimuli: Sequence[Stimulus]) -> list[ScoreRow]:
        """Make the rows of scores.csv. One with no EEG repeats the onset before it."""
        sfreq, sample, rows = self.properties["sfreq"], 0, []
        for shown in stimuli:
            sample = sample if shown.sample is None else shown.sample
            rows.append(
                ScoreRow.of(
                    sample / sfreq, shown.item, shown.label, shown.score, shown.block
                )
            )
        return rows
