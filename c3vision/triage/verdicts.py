"""The analyst's record: a log to which several windows can add at once."""

import secrets
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from c3vision.utils.database import Database

FORMAT_VERSION = 1
DATABASE = "verdicts.sqlite"
# Seconds without a verdict, beyond which the analyst is taken to have been away.
_LONGEST_PAUSE = 120
_SCHEMA = """
CREATE TABLE verdicts (
    action INTEGER NOT NULL, window TEXT NOT NULL, time REAL NOT NULL, item TEXT NOT NULL,
    accepted INTEGER NOT NULL, x REAL, y REAL, undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX by_action ON verdicts (action);
CREATE TABLE notes (item TEXT PRIMARY KEY, note TEXT NOT NULL);
CREATE TABLE seen (item TEXT PRIMARY KEY);
"""


Point = tuple[float, float]


@dataclass(frozen=True)
class Find:
    """A target: an accepted item, or one marked point of it, in its scene's pixels.

    Attributes
    ----------
    seconds : float
        How long the review had gone on, without its breaks.
    """

    item: str
    point: Point | None
    seconds: float


@dataclass
class Record:
    """What has been decided, in the order of the latest decisions, noted and seen."""

    verdicts: dict[str, bool] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)
    seconds: float = 0.0
    _finds: dict[str, list[Find]] = field(default_factory=dict)
    _latest: float | None = None

    @property
    def finds(self) -> list[Find]:
        """The targets, in the order in which they were found."""
        every = (find for finds in self._finds.values() for find in finds)
        return sorted(every, key=lambda find: find.seconds)

    def add(self, item: str, accepted: bool, when: float, point: Point | None) -> None:
        """Take in one verdict. A rejection also withdraws the item's marks."""
        pause = 0 if self._latest is None else when - self._latest
        self.seconds += min(max(pause, 0), _LONGEST_PAUSE)
        self._latest = when
        self.verdicts.pop(item, None)
        self.verdicts[item] = accepted
        earlier = self._finds.pop(item, [])
        if accepted and point:
            marks = [find for find in earlier if find.point]
            self._finds[item] = [*marks, Find(item, point, self.seconds)]
        elif accepted:
            self._finds[item] = earlier or [Find(item, None, self.seconds)]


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

    def decide(
        self, items: Iterable[str], accepted: bool, point: Point | None = None
    ) -> None:
        """Give some items a verdict, or mark a point in one, as a step that can be undone."""
        chosen, now = list(items), time.time()
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            (action,) = self._database.execute(
                "SELECT coalesce(max(action), 0) + 1 FROM verdicts"
            ).fetchone()
            x, y = point or (None, None)
            rows = [
                (action, self._window, now, item, accepted, x, y) for item in chosen
            ]
            self._database.executemany(
                "INSERT INTO verdicts VALUES (?,?,?,?,?,?,?,0)", rows
            )
        for item in chosen:
            self.record.add(item, accepted, now, point)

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
        self.record = Record(
            notes=dict(read("SELECT * FROM notes")),
            seen={item for (item,) in read("SELECT * FROM seen")},
        )
        query = "SELECT item, accepted, time, x, y FROM verdicts WHERE NOT undone ORDER BY rowid"
        for item, accepted, when, x, y in read(query):
            self.record.add(item, bool(accepted), when, None if x is None else (x, y))


def read_record(path: Path) -> Record:
    """Read what has been decided in a folder."""
    with closing(VerdictLog(path)) as log:
        return log.record
