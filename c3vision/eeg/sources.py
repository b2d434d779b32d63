"""Live EEG, whichever way it comes, checked before a sitting relies on it."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from c3vision import lsl
from c3vision.eeg.actiview import ActiView
from c3vision.eeg.channels import Layout, unit_scale
from c3vision.eeg.stream import EEGStream
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, RigError
from c3vision.utils.tables import read_table

_CHECK_SECONDS = 0.3
_PATIENCE = 5.0
_MAX_CLOCK_OFFSET = 2.0
# The usual change from one sample to the next, in µV, outside which the unit is wrong.
_PLAUSIBLE = (0.01, 20_000)


@dataclass(frozen=True)
class SourceSpec:
    """Where the EEG comes from.

    Attributes
    ----------
    stream : str | None
        An LSL stream's name or source id, or an ``actiview://`` address. By default, the
        only LSL stream of type EEG.
    network : bool
        Look beyond this machine.
    unit : str | None
        ``uV``, ``mV`` or ``V``, in place of what the stream says.
    cap : tuple of (str, str)
        Each scalp channel's label in the stream, with its name. Others are not decoded.
    """

    stream: str | None = None
    network: bool = False
    unit: str | None = None
    cap: tuple[tuple[str, str], ...] = ()


class Source(Protocol):
    """An amplifier that is connected."""

    layout: Layout
    simulated: bool
    #: False for a playback, which waits for its listeners and may run ahead of the clock.
    live: bool

    def pull(self, timeout: float) -> tuple[Floats, Floats]:
        """Wait for samples: ``(n_samples, n_channels)`` as float32 µV, and their stamps."""

    def skip_backlog(self) -> None:
        """Drop what was sent while we were setting up."""


def read_cap(path: Path | None) -> tuple[tuple[str, str], ...]:
    """Read a table with the columns ``label`` and ``name``."""
    if path is None:
        return ()
    table = read_table(path, ["label", "name"])
    cap = tuple(zip(table.texts("label"), table.texts("name"), strict=True))
    if not cap:
        raise InputError(f"{path} has no electrodes. Give each one a row.")
    for column in "label", "name":
        seen = {""}
        for line, cell in zip(table.lines, table.texts(column), strict=True):
            if cell.casefold() in seen:
                raise InputError(
                    f"{path}, line {line} has an empty or repeated {column}. Give "
                    "each electrode one row."
                )
            seen.add(cell.casefold())
    return cap


def open_source(spec: SourceSpec) -> Source:
    """Connect, and make sure that plausible samples arrive on our clock."""
    if spec.network:
        lsl.allow_network()
    source: Source
    if spec.stream and spec.stream.startswith("actiview:"):
        source = ActiView(spec.stream, spec.network)
    else:
        source = EEGStream(
            spec.stream, None if spec.unit is None else unit_scale(spec.unit)
        )
    if spec.cap:
        source.layout = source.layout.with_cap(dict(spec.cap))
    if source.live:
        _check(source)
    return source


def collect(source: Source, seconds: float) -> tuple[Floats, Floats]:
    """Take the next few seconds of samples and their stamps."""
    source.skip_backlog()
    chunks: list[tuple[Floats, Floats]] = []
    deadline = time.monotonic() + seconds + _PATIENCE
    while sum(len(stamps) for _, stamps in chunks) < seconds * source.layout.sfreq + 2:
        if time.monotonic() > deadline:
            raise RigError(
                f"{source.layout.source} sends no samples. Start the acquisition in "
                "its program."
            )
        chunks.append(source.pull(0.2))
    samples, stamps = map(np.concatenate, zip(*chunks, strict=True))
    return samples, stamps


def _check(source: Source) -> None:
    samples, stamps = collect(source, _CHECK_SECONDS)
    if abs(offset := stamps[-1] - lsl.now()) > _MAX_CLOCK_OFFSET:
        raise RigError(
            f"{source.layout.source} stamps its samples {offset:+.1f} s away from the "
            "LSL clock, so they cannot be matched with images. Set its program to "
            "use LSL's clock."
        )
    step = np.median(
        np.abs(np.diff(np.nan_to_num(samples[:, source.layout.eeg]), axis=0))
    )
    if step and not _PLAUSIBLE[0] < step < _PLAUSIBLE[1]:
        raise RigError(
            f"{source.layout.source} moves by {step:.1g} µV from sample to sample, "
            "which is not EEG. If it states the wrong unit, give --unit V, mV or uV."
        )
