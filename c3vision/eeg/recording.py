"""Recorded EEG, whatever its format, and its way through the signal path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import Epoch, Epocher, EpochSettings
from c3vision.utils.arrays import Floats
from c3vision.utils.progress import progress_bar

_VALUES_PER_CHUNK = 500_000


@dataclass(frozen=True)
class Event:
    """Something that happened at a sample, and the item shown then, if that is known."""

    sample: int
    name: str
    item: str = ""


@dataclass(frozen=True)
class Recording:
    """Continuous EEG that is read a piece at a time.

    Attributes
    ----------
    layout : Layout
        The channels.
    n_samples : int
        The length.
    read : callable
        From ``start, stop, channels`` to ``(n_samples, n_channels)`` in microvolts.
    events : sequence of Event
        In order of onset.
    breaks : sequence of int
        The samples that do not follow on from the one before.
    """

    layout: Layout
    n_samples: int
    read: Callable[[int, int, list[int]], Floats]
    events: Sequence[Event]
    breaks: Sequence[int] = ()

    def epochs(
        self, onsets: Sequence[int], ch_names: Sequence[str], settings: EpochSettings
    ) -> Iterator[list[Epoch]]:
        """Yield batches of epochs, one for each onset and keyed by its place in ``onsets``."""
        picks = self.layout.pick(ch_names)
        epocher = Epocher(settings, self.layout.sfreq)
        yield [e for key, at in enumerate(onsets) for e in epocher.add_onset(key, at)]
        breaks = {at for at in self.breaks if 0 < at < self.n_samples}
        step = _VALUES_PER_CHUNK // len(self.layout.names)
        edges = sorted({*range(0, self.n_samples, step), *breaks, self.n_samples})
        with progress_bar("Reading EEG", self.n_samples, "samples") as bar:
            for start, stop in pairwise(edges):
                if start in breaks:
                    yield epocher.restart()
                yield epocher.push(self.read(start, stop, picks))
                bar.update(stop - start)
        yield epocher.finish()
