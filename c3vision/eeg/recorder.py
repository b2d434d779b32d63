"""Raw EEG to BrainVision files, which open in MNE and EEGLAB at any moment."""

import os
from contextlib import ExitStack
from pathlib import Path

from c3vision.eeg.channels import Layout
from c3vision.utils.arrays import Floats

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
        The .vhdr file to make. The .eeg and .vmrk files go beside it.
    layout : Layout
        The channels. Those that are not EEG are stored with no unit.
    """

    def __init__(self, header: Path, layout: Layout) -> None:
        channels = "\n".join(
            f"Ch{at + 1}={_escape(name)},,1,{'µV' if at in layout.eeg else 'n/a'}"
            for at, name in enumerate(layout.names)
        )
        with ExitStack() as files:
            self._data = files.enter_context(header.with_suffix(".eeg").open("xb"))
            self._markers = files.enter_context(header.with_suffix(".vmrk").open("xb"))
            text = _HEADER.format(
                stem=header.stem,
                n_channels=len(layout.names),
                interval=1e6 / layout.sfreq,
                channels=channels,
            )
            header.write_text(text, encoding="utf-8")
            self._files = files.pop_all()
        self._markers.write(_MARKER_HEADER.format(stem=header.stem).encode())
        self._n_markers = 0
        self.begin_segment(0)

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
        line = f"Mk{self._n_markers}={kind},{_escape(name)},{sample + 1},1,0\n"
        self._markers.write(line.encode())
        self._markers.flush()


def _escape(text: str) -> str:
    return " ".join(text.split()).replace(",", r"\1")
