"""Choosing a scene's bands, and one stretch from their values to 8 bits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from c3vision.utils.arrays import Bools, Pixels
from c3vision.utils.errors import InputError, listing

_NAMED_RGB = [("red", "green", "blue"), ("b4", "b3", "b2"), ("b04", "b03", "b02")]
# Red, green and blue of the usual products, by their number of bands.
_USUAL_RGB = {2: [1, 2, 1], 4: [3, 2, 1], 8: [5, 3, 2], 12: [4, 3, 2], 13: [4, 3, 2]}
_RADAR = re.compile(r"(?<![a-z])(vv|vh|hh|hv|sar|sigma0|gamma0|sentinel-1)(?![a-rt-z])")
_SAMPLE_SIDE, _SAMPLE_WINDOWS, _WINDOW_SIDE = 1024, 14, 64
_SMALL_PIXELS = 16_000_000
_LEAST_SAMPLE = 20_000
_MOST_CLASSES = 32
_HEAVY_TAIL = 8
_LEAST_MEDIAN, _LEAST_GAMMA = 0.33, 0.55

Values = NDArray[Any]


@dataclass(frozen=True)
class Stretch:
    """From a scene's values to RGB.

    Attributes
    ----------
    bands : list of int
        One or three, counted from 1.
    limits : list of list
        For each band, the values that become black and white; none to leave bytes as
        they are.
    log : bool
        Whether the limits apply to the logarithms, as suits radar.
    gamma : float
        Below 1, lifts a dark scene.
    zero_is_empty : bool
        Whether 0 in all bands is fill that the file does not declare.
    palette : list of list
        The colours of a paletted file.
    """

    bands: list[int]
    limits: list[list[float]]
    log: bool = False
    gamma: float = 1.0
    zero_is_empty: bool = False
    palette: list[list[int]] | None = None

    def read(self, dataset: Any, window: Window) -> tuple[Pixels, Bools]:
        """Read a window as RGB, and say which of its pixels have data."""
        values, valid = _read(dataset, self.bands, window=window)
        if self.zero_is_empty:
            valid &= values.any(axis=0)
        if self.palette:
            rgb = np.array(self.palette, np.uint8).take(values[0], axis=0, mode="clip")
        else:
            planes = [self._plane(plane, at) for at, plane in enumerate(values)]
            rgb = np.asarray(cv2.merge(planes * (3 // len(planes))), np.uint8)
        # Where white means no data, glints share that value, and should not turn black.
        if not (valid.all() or (values.dtype == np.uint8 and dataset.nodata == 255)):
            rgb *= valid[..., None]
        return rgb, valid

    def _plane(self, values: Values, at: int) -> Pixels:
        if not self.limits:
            return values
        if values.dtype == np.uint8:
            return np.asarray(cv2.LUT(values, self._tables[at][:256]), np.uint8)
        if values.dtype == np.uint16:
            return self._tables[at][values]
        return self._convert(values, *self.limits[at])

    @cached_property
    def _tables(self) -> list[Pixels]:
        return [self._convert(np.arange(2**16), *limits) for limits in self.limits]

    def _convert(self, values: Values, low: float, high: float) -> Pixels:
        scaled = (_logarithm(values) if self.log else values).astype(np.float32)
        np.fmin(np.fmax(scaled, low, out=scaled), high, out=scaled)
        scaled = ((scaled - low) / (high - low)).clip(0) ** np.float32(self.gamma)
        return np.asarray(scaled * 255 + 0.5, np.uint8)


def choose_stretch(
    dataset: Any, bands: Sequence[int | str] | None, kind: str, located: bool
) -> Stretch:
    """Choose from a sample of the whole scene, so that all its chips look alike."""
    if dataset.colorinterp[0] == ColorInterp.palette:
        colours = dataset.colormap(1)
        return Stretch([1], [], palette=[colours[at][:3] for at in sorted(colours)])
    chosen = _find_bands(dataset, bands) if bands else _usual_bands(dataset)
    is_bytes = dataset.dtypes[0] == "uint8"
    sample = _sample(dataset, chosen)
    if not sample.size:
        raise InputError("all of it is marked as having no data")
    is_classes = (
        len(np.unique(sample[0, :: sample.shape[1] // 20_000 + 1])) <= _MOST_CLASSES
    )
    zero_is_empty = bool(
        dataset.nodata is None and not is_classes and sample.min() >= 0
    )
    if zero_is_empty:
        sample = sample[:, sample.any(axis=0)]
    # A photograph with no georeference has been given its look already.
    if is_bytes and (
        kind == "none" or (kind == "auto" and not (located or is_classes))
    ):
        return Stretch(chosen, [], zero_is_empty=zero_is_empty)

    log = kind == "log" or (
        kind == "auto" and not (is_bytes or is_classes) and _is_radar(dataset, sample)
    )
    sample = _logarithm(sample) if log else sample.astype(np.float32)
    tails = [0, 100] if is_classes or kind == "none" else [0.5, 99.7]
    if is_bytes:  # Its colours are balanced, and the same limits for all keep them so.
        limits = np.tile(np.percentile(sample, tails), (len(chosen), 1))
        limits[:, 1] = np.maximum(limits[:, 1], limits[:, 0] + 96 * (not is_classes))
    else:
        limits = np.percentile(sample, tails, axis=1).T
    flat = limits[:, 1] <= limits[:, 0]
    limits[flat, 1] = limits[flat, 0] + np.maximum(1, abs(limits[flat, 0]))
    median = np.median((sample - limits[:, :1]) / np.diff(limits))
    gamma = 1.0
    if kind == "auto" and not is_classes and median < _LEAST_MEDIAN:
        gamma = max(_LEAST_GAMMA, np.log(_LEAST_MEDIAN) / np.log(max(median, 1e-6)))
    return Stretch(chosen, limits.tolist(), log, float(gamma), zero_is_empty)


def _names(dataset: Any) -> list[str]:
    return [(name or "").strip().casefold() for name in dataset.descriptions]


def _find_bands(dataset: Any, wanted: Sequence[int | str]) -> list[int]:
    numbers = {name: at for at, name in enumerate(_names(dataset), 1) if name}
    numbers |= {str(at): at for at in dataset.indexes}
    try:
        return [numbers[str(band).strip().casefold()] for band in wanted]
    except KeyError as error:
        raise InputError(
            f"it has no band {error}; give --bands from {listing(numbers, 30)}"
        ) from None


def _usual_bands(dataset: Any) -> list[int]:
    roles = [role.name for role in dataset.colorinterp]
    for names in roles, _names(dataset):
        for rgb in _NAMED_RGB:
            if set(rgb) <= set(names):
                return [names.index(name) + 1 for name in rgb]
    count = dataset.count - roles.count("alpha")
    if count == 4 and dataset.dtypes[0] == "uint8":  # Aerial RGB with near infrared.
        return [1, 2, 3]
    return (
        [1]
        if count <= 1
        else _USUAL_RGB.get(count, [1, 2, 3] if count < 6 else [3, 2, 1])
    )


def _is_radar(dataset: Any, sample: Values) -> bool:
    """Tell whether values are amplitudes or powers, and not yet decibels."""
    low, median, high = np.percentile(sample, [1, 50, 99])
    words = " ".join([*_names(dataset), *dataset.tags().values()]).casefold()
    named = "complex" in dataset.dtypes[0] or _RADAR.search(words)
    speckled = dataset.count <= 2 and high > _HEAVY_TAIL * median
    return bool(low > 0 and (named or speckled))


def _logarithm(values: Values) -> Values:
    return np.asarray(np.log(np.fmax(values, 1e-30, dtype=np.float32)))


def _read(dataset: Any, bands: list[int], **where: Any) -> tuple[Values, Bools]:
    values = dataset.read(bands, **where)
    if np.iscomplexobj(values):
        values = abs(values)
    flags = dataset.mask_flag_enums[bands[0] - 1]
    if MaskFlags.all_valid in flags:
        valid = np.ones(values.shape[1:], bool)
    elif MaskFlags.nodata in flags:
        valid = (values != dataset.nodata).any(axis=0)
    else:
        valid = dataset.read_masks(bands[:1], **where)[0] > 0
    if values.dtype.kind == "f":
        valid &= np.isfinite(values).all(axis=0)
    return values, valid


def _sample(dataset: Any, bands: list[int]) -> Values:
    """Give the values, of shape ``(n_bands, n)``, of pixels with data all over a scene."""
    height, width = dataset.shape
    if height * width > _SMALL_PIXELS and not dataset.overviews(1):
        # Reading every nth pixel would decode the whole file.
        ys, xs = (
            np.linspace(0, max(0, side - _WINDOW_SIDE), _SAMPLE_WINDOWS, dtype=int)
            for side in dataset.shape
        )
        windows = (Window(x, y, _WINDOW_SIDE, _WINDOW_SIDE) for y in ys for x in xs)
        reads = (_read(dataset, bands, window=window) for window in windows)
        sample = np.hstack([values[:, valid] for values, valid in reads])
        if np.count_nonzero(sample[0]) >= _LEAST_SAMPLE:
            return sample
    shape = min(height, _SAMPLE_SIDE), min(width, _SAMPLE_SIDE)
    values, valid = _read(dataset, bands, out_shape=shape)
    return np.asarray(values[:, valid])
