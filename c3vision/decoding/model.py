"""A trained decoder with all that is needed to use it, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import compress
from typing import Any

import numpy as np

from c3vision.decoding.extended import ExtendedDecoder
from c3vision.decoding.hdca import SlidingDecoder, WindowDecoder
from c3vision.decoding.hierarchy import Decoder
from c3vision.decoding.validation import Validation
from c3vision.eeg.epochs import Epoch, EpochSettings
from c3vision.eeg.events import Classes
from c3vision.utils.archives import read_archive, write_archive
from c3vision.utils.errors import check_choice
from c3vision.utils.storage import PathLike, as_path

FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
SPOILED = "spoiled by an artefact"
SPOILED_BELOW = 0.7
_DECODERS: dict[str, type[Decoder]] = {
    "extended": ExtendedDecoder,
    "hdca": WindowDecoder,
    "sliding": SlidingDecoder,
}


def decoder_class(kind: str) -> type[Decoder]:
    """Look up a decoder by the name that ``--decoder`` takes."""
    check_choice("decoder", kind, _DECODERS)
    return _DECODERS[kind]


@dataclass(frozen=True)
class Score:
    """The outcome for one stimulus.

    Attributes
    ----------
    value : float | None
        The natural log of the likelihood ratio, target to distractor.
    reason : str
        Why there is no value, or that an artefact has moved it toward 0.
    repaired : str
        The channels that were estimated from the others, parted by spaces.
    """

    value: float | None
    reason: str = ""
    repaired: str = ""


@dataclass(frozen=True)
class Model:
    """What calibration leaves.

    Attributes
    ----------
    kind : str
        The decoder's name, as given to ``--decoder``.
    decoder : Decoder
        The fitted decoder.
    settings : EpochSettings
        How its epochs are made.
    ch_names : tuple of str
        The channels that it reads.
    classes : Classes
        The names of each class's events.
    validation : Validation
        Its cross-validated performance.
    simulated : bool
        Whether it was trained on the simulator's EEG.
    rate : float | None
        The stimuli a second that it was trained at. At another, responses overlap differently.
    """

    kind: str
    decoder: Decoder
    settings: EpochSettings
    ch_names: tuple[str, ...]
    classes: Classes
    validation: Validation
    simulated: bool
    rate: float | None

    def score(self, epochs: Sequence[Epoch]) -> list[Score]:
        """Score epochs."""
        scores = [Score(None, epoch.reason) for epoch in epochs]
        if usable := [at for at, epoch in enumerate(epochs) if epoch.data is not None]:
            found = self.decoder.assess(np.array([epochs[at].data for at in usable]))
            rows = zip(
                usable,
                found.scores.tolist(),
                found.quality,
                found.repaired.tolist(),
                strict=True,
            )
            for at, value, quality, repaired in rows:
                reason = SPOILED if quality < SPOILED_BELOW else ""
                scores[at] = Score(
                    value, reason, " ".join(compress(self.ch_names, repaired))
                )
        return scores

    def summary(self) -> str:
        """Say how good the model is, and whether to search with it."""
        text = self.validation.summary()
        return f"{text} The EEG was simulated." if self.simulated else text

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON."""
        header = {field.name: getattr(self, field.name) for field in fields(self)}
        del header["decoder"]
        write_archive(as_path(path), FORMAT_VERSION, header, self.decoder.weights)

    @classmethod
    def load(cls, path: "PathLike | Model") -> "Model":
        """Read a model's file or a calibration's folder. A model is returned as it is."""
        if isinstance(path, Model):
            return path
        path = as_path(path, "A model", "one from c3vision.train, or its file")
        path = path / MODEL_FILE if path.is_dir() else path
        maker = (
            "`c3vision calibrate` or `train`; `resume` finishes a stopped calibration"
        )
        with read_archive(path, FORMAT_VERSION, "model", maker) as (header, weights):
            return cls._restore(header, weights)

    @classmethod
    def _restore(cls, header: dict[str, Any], weights: dict[str, Any]) -> "Model":
        settings = EpochSettings(**header["settings"])
        model = cls(
            header["kind"],
            decoder_class(header["kind"])(settings.times, weights),
            settings,
            tuple(header["ch_names"]),
            Classes(
                **{name: tuple(names) for name, names in header["classes"].items()}
            ),
            Validation(**header["validation"]),
            header["simulated"],
            header["rate"] and float(header["rate"]),
        )
        # Arrays that do not fit together should fail now, not in the middle of a sitting.
        model.decoder.assess(np.zeros((1, len(model.ch_names), len(settings.times))))
        return model
