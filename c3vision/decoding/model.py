"""A trained decoder with all that is needed to use it, and its file."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from c3vision.decoding.base import HierarchicalDecoder
from c3vision.decoding.hdca import HDCA
from c3vision.eeg.epochs import Epoch, EpochSettings
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError
from c3vision.utils.storage import PathLike, check_format, replacing

FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
DECODERS: dict[str, tuple[type[HierarchicalDecoder], EpochSettings]] = {
    "hdca": (HDCA, EpochSettings()),
}


@dataclass(frozen=True)
class Score:
    """A log-likelihood ratio, or why there is none."""

    value: float | None
    reason: str = ""


@dataclass(frozen=True)
class Model:
    """What calibration leaves.

    Attributes
    ----------
    kind : str
        The decoder's name, as given to ``--decoder``.
    decoder : estimator
        The fitted decoder.
    settings : EpochSettings
        How its epochs are made.
    ch_names : tuple of str
        The channels that it reads.
    target, nontarget : tuple of str
        The names of each class's events.
    validation : dict
        Its cross-validated performance.
    simulated : bool
        Whether it was trained on the simulator's EEG.
    """

    kind: str
    decoder: HierarchicalDecoder
    settings: EpochSettings
    ch_names: tuple[str, ...]
    target: tuple[str, ...] = ("target",)
    nontarget: tuple[str, ...] = ("nontarget",)
    validation: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False

    def score(self, epochs: Sequence[Epoch]) -> list[Score]:
        """Score epochs."""
        usable = [epoch.data for epoch in epochs if epoch.data is not None]
        values: Iterator[float] = iter(
            self.decoder.decision_function(np.array(usable)) if usable else []
        )
        return [
            Score(None, epoch.reason)
            if epoch.data is None
            else Score(float(next(values)))
            for epoch in epochs
        ]

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON."""
        header = {
            **{name: value for name, value in vars(self).items() if name != "decoder"},
            "format": FORMAT_VERSION,
            "settings": asdict(self.settings),
            "parameters": self.decoder.get_params(),
        }
        arrays = {k: v for k, v in vars(self.decoder).items() if k.endswith("_")}
        arrays |= {f"weights.{k}": v for k, v in arrays.pop("weights_").items()}
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, header=json.dumps(header), allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a model's file, or the model of a calibration's folder."""
        path = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
        way_out = (
            "Give a model from `c3vision train`, or a finished calibration's folder."
        )
        if not path.is_file():
            raise InputError(f"There is no model at {path}. {way_out}")
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                header = json.loads(stored["header"].item())
                check_format(path, header.pop("format"), FORMAT_VERSION)
                arrays: dict[str, Floats] = {name: stored[name] for name in stored}
            decoder = DECODERS[header["kind"]][0](**header.pop("parameters"))
            decoder.__dict__.update(
                {k: v for k, v in arrays.items() if k.endswith("_")}
            )
            decoder.weights_ = {
                name.removeprefix("weights."): array
                for name, array in arrays.items()
                if name.startswith("weights.")
            }
            for name in "ch_names", "target", "nontarget":
                header[name] = tuple(header[name])
            return cls(
                decoder=decoder,
                settings=EpochSettings(**header.pop("settings")),
                **header,
            )
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is not a model, or is damaged. {way_out}"
            ) from error
