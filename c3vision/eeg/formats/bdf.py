"""BioSemi's plain BDF, read directly: MNE's general reader would take most of a replay."""

import logging
from pathlib import Path
from typing import BinaryIO

import numpy as np

from c3vision.eeg.channels import Layout, microvolts_per_unit
from c3vision.eeg.formats import triggers
from c3vision.eeg.recording import Recording
from c3vision.utils.arrays import Floats, Ints

# The fields of the channels' header, with their widths in bytes.
_FIELDS = {
    "label": 16, "transducer": 80, "unit": 8, "low": 8, "high": 8,
    "digital_low": 8, "digital_high": 8, "filter": 80, "per_record": 8,
}  # fmt: skip

logger = logging.getLogger(__name__)


def read(path: Path, trigger_mask: int) -> Recording | None:
    """Open a file; return None if it has annotations or mixed rates, which MNE handles."""
    with path.open("rb") as file:
        start = file.read(256)
        n_channels = int(start[252:])
        fields = {
            name: [
                file.read(width).decode("latin-1").strip(" \0")
                for _ in range(n_channels)
            ]
            for name, width in _FIELDS.items()
        }
    labels = fields["label"]
    if (
        start[0] != 0xFF
        or "BDF Annotations" in labels
        or len(set(fields["per_record"])) > 1
    ):
        return None
    per_record, first_byte = int(fields["per_record"][0]), 256 * (n_channels + 1)
    record_bytes = 3 * per_record * n_channels
    sfreq = per_record / float(start[244:252])
    n_records = (path.stat().st_size - first_byte) // record_bytes
    if n_records < int(start[236:244]):
        logger.warning(
            "%s is cut short; it is intact up to %.0f s.",
            path,
            n_records * per_record / sfreq,
        )
    low, high, digital_low, digital_high = (
        np.array(fields[name], float)
        for name in ("low", "high", "digital_low", "digital_high")
    )
    unit = np.array([microvolts_per_unit(unit) for unit in fields["unit"]])
    gain = unit * (high - low) / np.maximum(digital_high - digital_low, 1)
    offset = unit * low - gain * digital_low

    def read_samples(start: int, stop: int, channels: list[int]) -> Floats:
        first, last = start // per_record, -(-stop // per_record)
        with path.open("rb") as file:
            file.seek(first_byte + first * record_bytes - 1)
            counts = decode_int24(file.read((last - first) * record_bytes + 1))
        by_channel = counts.reshape(-1, n_channels, per_record).swapaxes(0, 1)[channels]
        skip = start - first * per_record
        samples = (
            by_channel.reshape(len(channels), -1)[:, skip : skip + stop - start]
            * gain[channels, None]
        )
        samples += offset[channels, None]
        return np.asarray(samples.T)

    events, breaks = [], []
    for channel in np.flatnonzero(
        [triggers.is_trigger(label) for label in labels]
    ).tolist():
        # As raw integers: some headers give the Status channel a physical scale.
        with path.open("rb") as file:
            places = (
                first_byte + at * record_bytes + 3 * per_record * channel - 1
                for at in range(n_records)
            )
            runs = triggers.changes(
                _read_at(file, place, per_record) for place in places
            )
        events += triggers.trigger_events(*runs, trigger_mask)
        breaks += triggers.status_breaks(*runs)
    layout = Layout.describe(str(path), sfreq, labels, [""] * n_channels)
    return Recording(layout, n_records * per_record, read_samples, events, breaks)


def _read_at(file: BinaryIO, place: int, count: int) -> Ints:
    file.seek(place)
    return decode_int24(file.read(3 * count + 1))


def decode_int24(data: bytes) -> Ints:
    """Read 24-bit integers from bytes that begin one early, as the tops of 32-bit ones."""
    words: Ints = np.ndarray(len(data) // 3, "<i4", data, strides=(3,))
    return words >> 8
