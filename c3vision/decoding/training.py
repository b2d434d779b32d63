"""From labelled epochs to a model and an honest figure for it."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import roc_auc_score

from c3vision.decoding.base import MIN_TRIALS_PER_CLASS
from c3vision.decoding.folds import block_folds
from c3vision.decoding.model import DECODERS, Model
from c3vision.eeg.epochs import EpochSettings
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

MIN_TARGETS = MIN_TRIALS_PER_CLASS + 4


def epoch_settings(kind: str) -> EpochSettings:
    """Look up how a decoder wants its epochs."""
    if kind not in DECODERS:
        raise InputError(
            f"There is no decoder {kind!r}. Choose one of {listing(DECODERS)}."
        )
    return DECODERS[kind][1]


@dataclass
class TrainingSet:
    """Labelled epochs, in order of onset."""

    kind: str
    ch_names: tuple[str, ...]
    simulated: bool = False
    target: tuple[str, ...] = ("target",)
    nontarget: tuple[str, ...] = ("nontarget",)
    data: list[Floats] = field(default_factory=list)
    labels: list[bool] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)

    def add(self, data: Floats, is_target: bool, block: int) -> None:
        """Add one epoch."""
        self.data.append(data)
        self.labels.append(is_target)
        self.blocks.append(block)

    @property
    def enough(self) -> bool:
        """Whether a model can be fitted."""
        return min(self.labels.count(True), self.labels.count(False)) >= MIN_TARGETS

    def fit(self) -> Model:
        """Fit a model, and cross-validate it by block."""
        if not self.enough:
            raise InputError(
                f"There are {self.labels.count(True)} targets and "
                f"{self.labels.count(False)} distractors with EEG, and training needs "
                f"{MIN_TARGETS} of each. Record more blocks."
            )
        make, settings = DECODERS[self.kind]
        data, labels, blocks = (
            np.array(self.data),
            np.array(self.labels),
            np.array(self.blocks),
        )
        decoder = make(sfreq=settings.sfreq, tmin=settings.tmin)
        scores = np.empty(len(labels))
        for train, test in block_folds(labels, blocks):
            scores[test] = decoder.fit(
                data[train], labels[train], blocks[train]
            ).decision_function(data[test])
        return Model(
            self.kind,
            decoder.fit(data, labels, blocks),
            settings,
            self.ch_names,
            self.target,
            self.nontarget,
            {"auc": roc_auc_score(labels, scores)},
            self.simulated,
        )
