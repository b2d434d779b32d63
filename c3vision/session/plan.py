"""All that is asked of a sitting. It is stored with the session, so that it can resume."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from c3vision import defaults
from c3vision.collection.schema import DATABASE, place_root
from c3vision.decoding.model import MODEL_FILE
from c3vision.eeg.sources import SourceSpec
from c3vision.session.protocol import Protocol
from c3vision.utils.errors import InputError

_INPUTS = "inputs"


class Plan(BaseModel):
    """A calibration or a search. The fields are the options of their commands.

    Attributes
    ----------
    targets : tuple of str
        The subfolders whose images are a calibration's targets.
    simulate : tuple of str
        The subfolders that a simulated viewer is after; empty for real EEG.
    model : Path | None
        The model to search with, or the one that a calibration starts from.
    from_session : str
        The way from the session's folder to the collection, in case both are moved.
    """

    model_config = ConfigDict(frozen=True)

    kind: Literal["calibration", "search"]
    collection: Path
    protocol: Protocol = Protocol()
    source: SourceSpec = SourceSpec()
    headless: bool = False
    seed: int | None = None
    simulate: tuple[str, ...] = ()
    difficulty: str = defaults.DIFFICULTY
    model: Path | None = None
    targets: tuple[str, ...] = ()
    decoder: str = defaults.DECODER
    method: str = defaults.METHOD
    previews: tuple[Path, ...] = ()
    verdicts: Path | None = None
    prior: Path | None = None
    query: str | None = None
    from_session: str = ""

    def keep_inputs(self, session: Path) -> Self:
        """Copy the input files into a session, and return the plan that refers to the copies."""
        (session / _INPUTS).mkdir(exist_ok=True)

        def keep(path: Path, name: str) -> Path:
            shutil.copyfile(
                path / MODEL_FILE if path.is_dir() else path, session / _INPUTS / name
            )
            return Path(_INPUTS, name)

        place = place_root(self.collection.resolve(), session)
        return self._with_paths(keep).model_copy(
            update={
                "collection": Path(place["absolute"]),
                "from_session": place["relative"],
            }
        )

    def within(self, session: Path) -> Self:
        """Make a stored plan's paths usable, wherever its session and collection now are."""
        session = session.resolve()
        places = (
            self.collection,
            session / self.from_session,
            session.parent / self.collection.name,
        )
        found = next((place for place in places if (place / DATABASE).is_file()), None)
        if not found:
            raise InputError(
                f"The collection of {session.name} is no longer in {self.collection}. "
                "Put it back, or beside the session under the name "
                f"{self.collection.name}."
            )
        moved = self.model_copy(update={"collection": found})
        return moved._with_paths(lambda _, name: session / _INPUTS / name)

    def _with_paths(self, change: Callable[[Path, str], Path]) -> Self:
        files = {
            "model": (self.model, "model.npz"),
            "verdicts": (self.verdicts, "verdicts.csv"),
            "prior": (self.prior, "prior.csv"),
        }
        changed = {
            field: change(path, name) for field, (path, name) in files.items() if path
        }
        previews = tuple(
            change(path, f"preview-{at}") for at, path in enumerate(self.previews)
        )
        return self.model_copy(update={**changed, "previews": previews})
