"""From labelled epochs to a model."""

import logging
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from c3vision.decoding import hdca
from c3vision.decoding.cleaning import flat_channels
from c3vision.decoding.extended import ExtendedDecoder
from c3vision.decoding.hierarchy import MIN_TRIALS_PER_CLASS
from c3vision.decoding.model import Model, decoder_class
from c3vision.decoding.validation import Validation
from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import EpochSettings
from c3vision.eeg.events import Classes
from c3vision.utils.arrays import Bools, Floats
from c3vision.utils.errors import InputError, listing

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """What to train: a decoder by name, and perhaps an earlier model to start from."""

    kind: str
    start_from: Model | None = None

    def __post_init__(self) -> None:
        decoder_class(self.kind)
        if self.start_from and {self.kind, self.start_from.kind} != {"extended"}:
            raise InputError(
                "Only the extended decoder can start from an earlier model, and only "
                "from an extended one. Leave out --start-from or --decoder."
            )

    @property
    def settings(self) -> EpochSettings:
        """How the epochs are to be made."""
        return (self.start_from or decoder_class(self.kind)).settings

    def channels(self, layout: Layout) -> tuple[str, ...]:
        """Choose the channels to train on."""
        return self.start_from.ch_names if self.start_from else layout.eeg_names


@dataclass
class TrainingSet:
    """Labelled epochs in order of onset, and some ``intervals`` between stimuli, in seconds."""

    recipe: Recipe
    ch_names: tuple[str, ...]
    classes: Classes = field(default_factory=Classes)
    simulated: bool = False
    data: list[Floats] = field(default_factory=list)
    labels: list[bool] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    intervals: list[float] = field(default_factory=list)

    def add(self, data: Floats, is_target: bool, block: int) -> None:
        """Add one epoch."""
        self.data.append(data)
        self.labels.append(is_target)
        self.blocks.append(block)

    @property
    def enough(self) -> bool:
        """Whether a model can be fitted."""
        return min(map(self.labels.count, (True, False))) >= MIN_TRIALS_PER_CLASS

    def fit(self, name_flat_channels: bool = True) -> Model:
        """Fit a model, and cross-validate it by block."""
        recipe = self.recipe
        data = np.array(self.data)
        labels = np.array(self.labels, bool)
        decoder = decoder_class(recipe.kind)(recipe.settings.times)
        if recipe.start_from and isinstance(decoder, ExtendedDecoder):
            decoder.earlier = recipe.start_from.decoder.weights
        scores = decoder.fit(data, labels, np.array(self.blocks), validate=True)
        if name_flat_channels and (
            flat := list(compress(self.ch_names, flat_channels(data[::10])))
        ):
            logger.warning(
                "These channels are flat, and count for nothing: %s.", listing(flat, 64)
            )
        assert scores is not None
        validation = Validation.of(scores, labels)
        decoder.weights |= _evidence(data, labels, scores, recipe.settings)
        interval = float(np.median(self.intervals or [0]))
        return Model(
            recipe.kind,
            decoder,
            recipe.settings,
            self.ch_names,
            self.classes,
            validation,
            self.simulated,
            round(1 / interval, 2) if interval else None,
        )


def _evidence(
    data: Floats, labels: Bools, scores: Floats, settings: EpochSettings
) -> dict[str, Floats]:
    """Keep what a report draws: held-out scores, and the forward model of each window."""
    means = data @ hdca.window_averager(settings.times)
    activity = hdca.apply_windows(hdca.fit_windows(means, labels), means)
    return {
        "patterns": hdca.forward_models(
            means, activity / np.maximum(activity.std(axis=0), 1e-300)
        ),
        "target_scores": scores[labels],
        "distractor_scores": scores[~labels],
    }
