"""Recorded EEG, whatever its format, and its way through the signal path."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import Epoch, Epocher, EpochSettings
from c3vision.eeg.events import Event
from c3vision.utils.arrays import Floats
from c3vision.utils.progress import progress_bar

_VALUES_PER_CHUNK = 1_000_000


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
        What happened, in any order.
    breaks : sequence of int
        The samples that do not follow on from the one before.
    simulated : bool
        Whether it is known to come from our simulator.
    table : str
        The file that the events come from, if they are not its own.
    """

    layout: Layout
    n_samples: int
    read: Callable[[int, int, list[int]], Floats]
    events: Sequence[Event]
    breaks: Sequence[int] = ()
    simulated: bool = False
    table: str = ""

    @property
    def events_source(self) -> str:
        """What to blame for the events in a message."""
        return self.table or self.layout.source

    def chunks(
        self, channels: list[int], size: int, first: int = 0
    ) -> Iterator[tuple[int, Floats, bool]]:
        """Yield each chunk's first sample, its samples, and whether a break precedes it."""
        breaks = {at for at in self.breaks if max(first, 1) <= at < self.n_samples}
        edges = sorted({*range(first, self.n_samples, size), *breaks, self.n_samples})
        for start, stop in pairwise(edges):
            yield start, self.read(start, stop, channels), start in breaks

    def epochs(
        self, onsets: Sequence[int], ch_names: Sequence[str], settings: EpochSettings
    ) -> Iterator[list[Epoch]]:
        """Yield batches of epochs, one for each onset and keyed by its place in ``onsets``."""
        picks = self.layout.pick(ch_names)
        epocher = Epocher(settings, self.layout.sfreq)
        yield [e for key, at in enumerate(onsets) for e in epocher.add_onset(key, at)]
        size = 2 ** round(math.log2(_VALUES_PER_CHUNK / len(self.layout.names)))
        with progress_bar("Reading EEG", self.n_samples, "samples") as bar:
            for _, samples, after_break in self.chunks(picks, size):
                if after_break:
                    yield epocher.restart()
                yield epocher.push(samples)
                bar.update(len(samples))
        yield epocher.finish()
