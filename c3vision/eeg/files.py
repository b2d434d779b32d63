"""Opening EEG files."""

from pathlib import Path

from c3vision.eeg.channels import Layout
from c3vision.eeg.recording import Event, Recording
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError


def open_recording(path: Path) -> Recording:
    """Open a file that MNE reads, with its annotations as events."""
    import mne

    if not path.exists():
        raise InputError(f"There is no recording at {path}. Check the path.")
    try:
        raw = mne.io.read_raw(path, verbose="error")
    except Exception as error:  # Readers raise anything on a damaged file.
        raise InputError(
            f"{path} cannot be read as EEG ({error}). Export it again."
        ) from error

    def read(start: int, stop: int, channels: list[int]) -> Floats:
        samples: Floats = raw.get_data(channels, start, stop).T * 1e6
        return samples

    layout = Layout.describe(
        str(path), raw.info["sfreq"], raw.ch_names, raw.get_channel_types()
    )
    events = [
        Event(
            round((note["onset"] - raw.first_time) * layout.sfreq), note["description"]
        )
        for note in raw.annotations
    ]
    breaks = [event.sample for event in events if event.name.startswith("New Segment")]
    return Recording(layout, raw.n_times, read, events, breaks)
