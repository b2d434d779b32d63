"""Raw EEG to BrainVision files, which open in MNE and EEGLAB at any moment."""

import os
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from c3vision.eeg.channels import Layout
from c3vision.eeg.recording import Recording
from c3vision.utils.arrays import Floats
from c3vision.utils.storage import replacing

_HEADER = """Brain Vision Data Exchange Header File Version 1.0

[Common Infos]
Codepage=UTF-8
DataFile={stem}.eeg
MarkerFile={stem}.vmrk
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels={n_channels}
SamplingInterval={interval!r}

[Binary Infos]
BinaryFormat=IEEE_FLOAT_32

[Channel Infos]
{channels}
"""
_MARKER_HEADER = """Brain Vision Data Exchange Marker File, Version 1.0

[Common Infos]
Codepage=UTF-8
DataFile={stem}.eeg

[Marker Infos]
"""


class Recorder:
    """Appends samples and markers as they come, holding none back.

    Parameters
    ----------
    header : Path
        The .vhdr file; the .eeg and .vmrk files go beside it. If it exists, a new segment
        is added. Samples are counted from the first of this run.
    layout : Layout
        The channels. Those that are not EEG are stored with no unit.
    """

    def __init__(self, header: Path, layout: Layout) -> None:
        if not header.exists():
            _create(header, layout)
        with ExitStack() as files:
            self._data = files.enter_context(header.with_suffix(".eeg").open("r+b"))
            self._markers = files.enter_context(header.with_suffix(".vmrk").open("r+b"))
            # A crash may have left half a sample or half a line.
            self._first = self._data.seek(0, os.SEEK_END) // (4 * len(layout.names))
            self._data.seek(self._data.truncate(self._first * 4 * len(layout.names)))
            lines = self._markers.read()
            self._markers.seek(self._markers.truncate(lines.rindex(b"\n") + 1))
            self._n_markers = lines[: lines.rindex(b"\n")].count(b"\nMk")
            self._files = files.pop_all()
        self.begin_segment(0)

    def in_file(self, sample: int) -> int:
        """Convert a sample of this run to its place in the file."""
        return self._first + sample

    def append(self, samples: Floats) -> None:
        """Add ``(n_samples, n_channels)``."""
        self._data.write(samples.astype("<f4", copy=False).tobytes())
        self._data.flush()

    def begin_segment(self, sample: int) -> None:
        """Note that a sample does not follow on from the one before it."""
        self._write_marker("New Segment", "", sample)

    def mark(self, sample: int, name: str) -> None:
        """Note a stimulus."""
        self._write_marker("Stimulus", name, sample)

    def sync(self) -> None:
        """Force what was written onto the disk. This can be slow, so not while pulling."""
        os.fsync(self._data.fileno())
        os.fsync(self._markers.fileno())

    def close(self) -> None:
        """Close the files."""
        self._files.close()

    def _write_marker(self, kind: str, name: str, sample: int) -> None:
        self._n_markers += 1
        line = f"Mk{self._n_markers}={kind},{_escape(name)},{self.in_file(sample) + 1},1,0\n"
        self._markers.write(line.encode())
        self._markers.flush()


def _create(header: Path, layout: Layout) -> None:
    channels = "\n".join(
        f"Ch{at + 1}={_escape(name)},,1,{'µV' if at in layout.eeg else 'n/a'}"
        for at, name in enumerate(layout.names)
    )
    header.with_suffix(".eeg").touch()
    header.with_suffix(".vmrk").write_bytes(
        _MARKER_HEADER.format(stem=header.stem).encode()
    )
    text = _HEADER.format(
        stem=header.stem,
        n_channels=len(layout.names),
        interval=1e6 / layout.sfreq,
        channels=channels,
    )
    with replacing(header) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_back(header: Path, layout: Layout) -> Recording:
    """Open what a `Recorder` has written so far, without events."""
    path, width = header.with_suffix(".eeg"), len(layout.names)

    def read(start: int, stop: int, channels: list[int]) -> Floats:
        samples = np.fromfile(
            path, "<f4", (stop - start) * width, offset=4 * width * start
        )
        return np.asarray(samples.reshape(-1, width).T[channels].T)

    if not header.exists():
        return Recording(layout, 0, read, [])
    n_samples = path.stat().st_size // (4 * width)
    starts = re.findall(
        rb"=New Segment,,(\d+),", header.with_suffix(".vmrk").read_bytes()
    )
    return Recording(layout, n_samples, read, [], [int(start) - 1 for start in starts])


def _escape(text: str) -> str:
    return " ".join(text.split()).replace(",", r"\1")
