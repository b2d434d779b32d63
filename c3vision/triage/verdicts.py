"""The analyst's record: a log to which several windows can add at once."""

import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from c3vision.utils.storage import Database

FORMAT_VERSION = 1
DATABASE = "verdicts.sqlite"
_SCHEMA = """
CREATE TABLE verdicts (
    action INTEGER NOT NULL, window TEXT NOT NULL, time REAL NOT NULL, item TEXT NOT NULL,
    accepted INTEGER NOT NULL, undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX by_action ON verdicts (action);
CREATE TABLE notes (item TEXT PRIMARY KEY, note TEXT NOT NULL);
CREATE TABLE seen (item TEXT PRIMARY KEY);
"""


@dataclass
class Record:
    """What has been decided, in the order of the latest decisions, noted and seen."""

    verdicts: dict[str, bool] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)


class VerdictLog:
    """The file of verdicts in a session's or collection's folder.

    Attributes
    ----------
    record : Record
        Its content. A verdict appears here only once it is on disk.
    """

    def __init__(self, folder: Path) -> None:
        self._database = Database.open_or_create(
            folder / DATABASE, FORMAT_VERSION, _SCHEMA
        )
        self._window, self._opened = secrets.token_hex(4), time.time()
        self._version = -1
        self.refresh()

    def close(self) -> None:
        """Close the file."""
        self._database.close()

    def refresh(self) -> bool:
        """Take in what other windows have written, and tell whether there was any."""
        (version,) = self._database.execute("PRAGMA data_version").fetchone()
        if version == self._version:
            return False
        self._version = version
        self._read()
        return True

    def decide(self, items: Iterable[str], accepted: bool) -> None:
        """Give some items a verdict, as one step that can be undone."""
        chosen, now = list(items), time.time()
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            (action,) = self._database.execute(
                "SELECT coalesce(max(action), 0) + 1 FROM verdicts"
            ).fetchone()
            rows = [(action, self._window, now, item, accepted) for item in chosen]
            self._database.executemany(
                "INSERT INTO verdicts VALUES (?,?,?,?,?,0)", rows
            )
        for item in chosen:
            self.record.verdicts.pop(item, None)
            self.record.verdicts[item] = accepted

    def undo(self) -> list[str]:
        """Take back this window's latest step, or else one from before it was opened."""
        with self._database:
            rows = self._database.execute(
                """UPDATE verdicts SET undone = 1 WHERE action = (
                    SELECT max(action) FROM verdicts WHERE NOT undone AND (window = ? OR time < ?)
                ) RETURNING item""",
                [self._window, self._opened],
            ).fetchall()
        self._read()
        return [item for (item,) in rows]

    def annotate(self, item: str, note: str) -> None:
        """Set an item's note."""
        with self._database:
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", [item, note])
        self.record.notes[item] = note

    def see(self, items: Iterable[str]) -> None:
        """Note that items have been looked at."""
        if new := set(items) - self.record.seen:
            with self._database:
                self._database.executemany("REPLACE INTO seen VALUES (?)", zip(new))
            self.record.seen |= new

    def _read(self) -> None:
        read = self._database.execute
        verdicts: dict[str, bool] = {}
        for item, accepted in read(
            "SELECT item, accepted FROM verdicts WHERE NOT undone ORDER BY rowid"
        ):
            verdicts.pop(item, None)
            verdicts[item] = bool(accepted)
        self.record = Record(
            verdicts,
            dict(read("SELECT * FROM notes")),
            {item for (item,) in read("SELECT * FROM seen")},
        )
