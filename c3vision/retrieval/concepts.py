"""The probabilities of named concepts, as stored with a collection."""

from dataclasses import dataclass

import numpy as np

from c3vision.collection.store import Collection
from c3vision.utils.archives import read_archive, write_archive
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

FORMAT_VERSION = 1
FILE = "concepts.npz"


@dataclass(frozen=True)
class Concepts:
    """A vector for each item.

    Attributes
    ----------
    names : list of str
        The concepts.
    probabilities : ndarray, shape (n_items, n_concepts)
        In the order of ``collection.ids``. Items that were indexed later have 0.
    """

    names: list[str]
    probabilities: Floats

    @classmethod
    def load(cls, collection: Collection) -> "Concepts":
        """Read a collection's concepts, of which there may be none."""
        if not (path := collection.path / FILE).exists():
            return cls([], np.zeros((len(collection), 0), np.float32))
        maker = "`c3vision concepts`, after deleting this"
        with read_archive(path, FORMAT_VERSION, "file of concepts", maker) as (
            header,
            arrays,
        ):
            ids = arrays["ids"].tobytes().decode().split("\0")
            values = arrays["probabilities"]
            if ids != collection.ids:
                rows = dict(zip(ids, range(len(ids)), strict=True))
                values = np.pad(values, [(0, 1), (0, 0)])[
                    [rows.get(item, -1) for item in collection.ids]
                ]
            return cls(
                header["names"], values.reshape(len(collection), len(header["names"]))
            )

    def save(self, collection: Collection) -> None:
        """Store them with a collection."""
        ids = np.frombuffer("\0".join(collection.ids).encode(), np.uint8)
        arrays = {"ids": ids, "probabilities": self.probabilities}
        write_archive(
            collection.path / FILE, FORMAT_VERSION, {"names": self.names}, arrays
        )

    def column(self, name: str) -> Floats:
        """Give each item's probability of one concept."""
        folded = [one.casefold() for one in self.names]
        if name.casefold() not in folded:
            raise InputError(
                f"There is no concept {name!r}; those learnt are: "
                f"{listing(self.names, 30)}. Learn it with `c3vision concepts`."
            )
        return self.probabilities[:, folded.index(name.casefold())]

    def updated(self, other: "Concepts") -> "Concepts":
        """Add other concepts, which replace any of the same name."""
        replaced = {name.casefold() for name in other.names}
        kept = [
            at for at, name in enumerate(self.names) if name.casefold() not in replaced
        ]
        values = np.hstack([self.probabilities[:, kept], other.probabilities])
        return Concepts([self.names[at] for at in kept] + other.names, values)
