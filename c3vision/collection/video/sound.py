"""What each shot sounds like."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from scipy.fft import dct, rfft

from c3vision.collection.video.decoding import open_container, seconds_in
from c3vision.utils.arrays import Floats

_RATE, _WINDOW, _WINDOWS_AT_ONCE = 16_000, 512, 256
_N_BANDS, _N_COEFFICIENTS = 32, 13


def describe_sound(path: Path, starts: Floats) -> Floats | None:
    """Give the mean and spread of each shot's mel cepstrum; None if there is no sound."""
    sums = np.zeros((3, len(starts), _N_COEFFICIENTS))
    with open_container(path) as container, suppress(av.FFmpegError):
        for time, samples in _chunks(container):
            windows = samples[: len(samples) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
            power = abs(rfft(windows * np.hanning(_WINDOW))) ** 2
            cepstra = dct(np.log(power @ _MEL_FILTERS + 1e-7), norm="ortho")[
                :, :_N_COEFFICIENTS
            ]
            times = time + np.arange(len(windows)) * _WINDOW / _RATE
            shots = (np.searchsorted(starts, times, "right") - 1).clip(0)
            for exponent, total in enumerate(sums):
                np.add.at(total, shots, cepstra**exponent)
    if not sums[0].any():
        return None
    mean, square = sums[1:] / sums[0].clip(1)
    return np.hstack([mean, np.sqrt((square - mean**2).clip(0))])


def _chunks(container: Any) -> Iterator[tuple[float, Floats]]:
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    resampler = av.AudioResampler(
        "flt", "mono", _RATE, frame_size=_WINDOW * _WINDOWS_AT_ONCE
    )
    for frame in chain(container.decode(streams[0]), [None]) if streams else ():
        # It takes only the format that the stream began with.
        with suppress(ValueError):
            for chunk in resampler.resample(frame):
                if chunk.pts is not None:
                    yield (
                        seconds_in(container, chunk),
                        np.nan_to_num(chunk.to_ndarray()[0]),
                    )


def _mel_filters() -> Floats:
    mels = np.log1p(np.fft.rfftfreq(_WINDOW, 1 / _RATE) / 700)
    centres, step = np.linspace(0, mels[-1], _N_BANDS + 2, retstep=True)
    return np.asarray((1 - abs(mels[:, None] - centres[1:-1]) / step).clip(0))


_MEL_FILTERS = _mel_filters()
