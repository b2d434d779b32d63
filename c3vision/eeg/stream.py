"""EEG from an LSL stream."""

from typing import Any

import numpy as np

from c3vision import lsl
from c3vision.eeg.channels import Layout, microvolts_per_unit
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import RigError

_SEARCH_SECONDS = 5.0


class EEGStream:
    """A `Source` for an LSL stream.

    Parameters
    ----------
    name : str | None
        The stream's name or source id. By default, the only stream of type EEG.
    scale : float | None
        Microvolts per unit of its scalp channels, in place of what it states.

    Attributes
    ----------
    layout : Layout
        Its channels.
    simulated : bool
        Whether it is our simulator's, so that results can say so.
    """

    def __init__(self, name: str | None = None, scale: float | None = None) -> None:
        self._inlet = lsl.open_inlet(_resolve(name))
        info = self._inlet.info(_SEARCH_SECONDS)
        labels, kinds, units = (
            _describe(info, key) for key in ("label", "type", "unit")
        )
        source = f"The stream {info.name()!r}"
        self.layout = Layout.describe(source, info.nominal_srate(), labels, kinds)
        self.simulated: bool = info.source_id().startswith(lsl.SIMULATOR_SOURCE)
        self._scale = np.ones(len(labels), np.float32)
        for at in self.layout.eeg:
            self._scale[at] = scale or microvolts_per_unit(units[at])
        self.live: bool = not info.source_id().endswith(lsl.PLAYBACK_SUFFIX)

    def pull(self, timeout: float) -> tuple[Floats, Floats]:
        """Wait for samples: ``(n_samples, n_channels)`` as float32 µV, and their stamps."""
        try:
            samples, stamps = self._inlet.pull_chunk(
                timeout, 1024, min_samples=1, as_numpy=True
            )
        except lsl.library().util.LostError as error:
            raise RigError(
                f"{self.layout.source} has gone, and has no source id to find it again "
                "by. What was recorded is kept; restart its program and resume."
            ) from error
        return samples.astype(np.float32) * self._scale, stamps

    def skip_backlog(self) -> None:
        """Drop the samples that a live source sent while we were setting up."""
        if self.live:
            self._inlet.flush()


def _resolve(name: str | None) -> Any:
    def fits(info: Any) -> bool:
        sampled = (
            info.nominal_srate() > 0
            and info.channel_format() != lsl.library().cf_string
        )
        if name is None:
            return bool(sampled and info.type().casefold() == "eeg")
        return bool(sampled and name in (info.name(), info.source_id()))

    return lsl.find_stream(
        fits,
        "of type EEG" if name is None else f"of EEG named {name!r}",
        "Start the amplifier's LSL connector, name a stream with --stream, or "
        "rehearse with `c3vision simulate`.",
        "--stream",
    )


def _describe(info: Any, key: str) -> list[str]:
    """Read one field of every channel; a stream may describe none or only some."""
    values = []
    channel = info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        values.append("" if channel.empty() else channel.child_value(key))
        channel = channel.next_sibling()
    return values
