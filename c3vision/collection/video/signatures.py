"""What is measured of each frame, and of the frames around it, to find shot boundaries.

Everything here works on miniatures: arrays of shape ``(n_frames, 3, HEIGHT, WIDTH)`` of Y,
U and V bytes. Features are given for all frames but the `MARGIN` at either end.
"""

import math
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from c3vision.utils.arrays import Floats, Pixels

HEIGHT, WIDTH = 24, 48
MARGIN = 36
_GRID, _BLOCK_BINS, _GLOBAL_BINS = 4, 8, 32
# Chroma keeps close to its middle, so its bins are narrower.
_CHROMA_BINS = (np.arange(256) * 3 - 256).clip(0, 255).astype(np.uint8) >> 3
_PLANAR = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}
_OVERSAMPLING = 4
# Pairs of frames to compare, counted from the frame that may begin a shot.
_STEPS = [(at - 1, at) for at in range(-4, 5)]
_ACROSS = [
    (-2, 0),
    (-1, 1),
    (-2, 1),
    (-4, 0),
    (-1, 3),
    (-4, 3),
    (-8, 0),
    (-1, 7),
    (-3, -1),
    (0, 2),
]
_SCALES = (3, 6, 12, 22, 34)
FLASH_FRAMES = 6


def miniature(frame: Any) -> Pixels:
    """Shrink a PyAV frame."""
    if frame.format.name not in _PLANAR:
        frame = frame.reformat(WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING, "yuv420p")
    small = np.empty((3, HEIGHT, WIDTH), np.uint8)
    for at, plane in enumerate(frame.planes):
        pixels = np.frombuffer(plane, np.uint8, plane.height * plane.line_size)
        pixels = pixels.reshape(plane.height, -1)[:, : plane.width]
        # Averaging a regular sample is several times faster than averaging all.
        many = 2 if at else _OVERSAMPLING
        sample = cv2.resize(
            pixels, (WIDTH * many, HEIGHT * many), interpolation=cv2.INTER_NEAREST
        )
        cv2.resize(sample, (WIDTH, HEIGHT), small[at], interpolation=cv2.INTER_AREA)
    return small


def contrast(frames: Pixels) -> Floats:
    """Give the spread of each frame's middle, away from black bars and corner logos."""
    middle = frames[:, 0, HEIGHT // 5 : -(HEIGHT // 5), WIDTH // 7 : -(WIDTH // 7)]
    return np.asarray(middle.std(axis=(1, 2), dtype=np.float32))


def blank_measures(frames: Pixels) -> Floats:
    """Give each frame's contrast, and its likeness to the frame a flash's length before."""
    luma = frames[:, 0, ::2, ::2].astype(np.float32)
    layout = (luma - luma.mean(axis=2, keepdims=True)).reshape(len(frames), -1)
    likeness = _Gram(layout, cosines=True).product(-FLASH_FRAMES - 2, 0)
    # A slide may have nothing but a heading.
    heading = frames[:, 0, : HEIGHT // 5, WIDTH // 7 : -(WIDTH // 7)].std(
        axis=2, dtype=np.float32
    )
    spread = np.maximum(contrast(frames), heading.mean(axis=1))
    return np.column_stack([_shifted(spread, 0), likeness])


def histograms(frames: Pixels) -> tuple[Floats, Floats]:
    """Give the global and the 4 x 4 block YUV histograms; each row sums to 1."""
    n_frames, _, height, width = frames.shape
    bins = frames >> 3
    bins[:, 1:] = _CHROMA_BINS[frames[:, 1:]]
    rows, columns = np.indices((height, width))
    blocks = rows * _GRID // height * _GRID + columns * _GRID // width
    codes = (np.arange(3)[:, None, None] * _GRID**2 + blocks) * _GLOBAL_BINS
    size = 3 * _GRID**2 * _GLOBAL_BINS
    counts = [np.bincount((codes + one).ravel(), minlength=size) for one in bins]
    fine = (
        np.array(counts, np.float32).reshape(n_frames, 3, _GRID**2, -1) / frames[0].size
    )
    merge = np.eye(_BLOCK_BINS, dtype=np.float32).repeat(
        _GLOBAL_BINS // _BLOCK_BINS, axis=0
    )
    coarse = fine.reshape(-1, _GLOBAL_BINS) @ merge
    return fine.sum(axis=2).reshape(len(frames), -1), coarse.reshape(len(frames), -1)


def chi_square_features(frames: Pixels, lag: int) -> Floats:
    """Give the features of Cooper et al. (2005): 90 for a lag of 5, and 380 for 10."""
    inner = np.arange(MARGIN, len(frames) - MARGIN)
    first, second = np.triu_indices(2 * lag, 1)
    features = []
    for counts in histograms(frames):
        by_lag = np.zeros((len(frames), 2 * lag), np.float32)
        for apart in range(1, 2 * lag):
            a, b = counts[:-apart], counts[apart:]
            by_lag[:-apart, apart] = ((a - b) ** 2 / (a + b + 1e-12)).sum(axis=1) / 2
        features.append(by_lag[inner[:, None] + first - lag, second - first])
    return np.hstack(features)


def network_features(frames: Pixels) -> Floats:
    """Compare frames in ways that tell a new shot from motion, and from a change of light."""
    n_frames = len(frames)
    luma, sparse = frames[:, 0].astype(np.float32), frames[..., ::2, ::2]
    raw = (sparse.astype(np.float32) - 128).reshape(n_frames, -1) / math.sqrt(
        sparse[0, 0].size
    )
    # Differences along rows, so that black bars above and below count for nothing.
    edges = np.zeros_like(luma)
    np.subtract(luma[..., 2:], luma[..., :-2], out=edges[..., 1:-1])
    soft_edges = edges / np.sqrt(abs(edges) + 1)
    layout = luma - luma.mean(axis=2, keepdims=True)
    whole, blocks = histograms(sparse)
    grams = [
        _Gram(layout[..., ::2].reshape(n_frames, -1), cosines=True),
        _Gram(soft_edges.reshape(n_frames, -1), cosines=True),
        _Gram(np.sqrt(whole)),
        _Gram(np.sqrt(blocks)),
    ]
    intensity = _Gram(raw)
    detail = _Gram(edges.reshape(n_frames, -1) / math.sqrt(HEIGHT * WIDTH))
    spans = [pair for s in _SCALES for pair in [(-s, s), (-s, 0), (0, s)]]
    columns = []
    for gram in grams:
        distances = [np.sqrt(gram.distance(*pair)) for pair in _STEPS + _ACROSS + spans]
        columns += distances + _spikes(distances[: len(_STEPS)])
        reach = range(FLASH_FRAMES)
        columns.append(
            np.sqrt(
                np.min([gram.distance(-1 - a, b) for a in reach for b in reach], axis=0)
            )
        )
    columns += [_log(intensity.distance(*pair)) for pair in _STEPS + spans]
    for gram in intensity, detail:
        for scale in _SCALES:
            columns += gram.blend(scale)
    for series in _log(contrast(frames) ** 2), luma.mean(axis=(1, 2)) / 64:
        here = series[MARGIN:-MARGIN]
        offsets = [-2, -1, 1, 2, *_SCALES, *np.negative(_SCALES)]
        columns += [here, *(_shifted(series, at) - here for at in offsets)]
    peaks = _motion_peaks(soft_edges)
    mismatches = [1 - _shifted(peaks, at) for at in range(-4, 5)]
    columns += mismatches + _spikes(mismatches)
    return np.array(columns, np.float32).T


class _Gram:
    """Products of each frame's vector with those of the frames around it."""

    def __init__(self, vectors: Floats, cosines: bool = False) -> None:
        self._products = vectors @ vectors.T
        if cosines:  # The constant makes blank frames equal, and unlike any other.
            self._products += 0.1 * vectors.shape[1]
            scales = self._products.diagonal() ** -0.5
            self._products *= scales * scales[:, None]

    def product(self, a: int, b: int) -> Floats:
        first = MARGIN + min(a, b)
        return self._products.diagonal(abs(a - b))[
            first : first + len(self._products) - 2 * MARGIN
        ]

    def distance(self, a: int, b: int) -> Floats:
        """Give the squared distance between the frames at two offsets."""
        return np.maximum(
            self.product(a, a) + self.product(b, b) - 2 * self.product(a, b), 0
        )

    def blend(self, scale: int) -> list[Floats]:
        """Say how well a frame is a mixture of those ``scale`` before and after it."""
        before, after, span = (
            self.distance(*pair) for pair in [(-scale, 0), (0, scale), (-scale, scale)]
        )
        span = span + 0.3
        along = (before - after + span) / (2 * span)
        beside = (before - along**2 * span).clip(0)
        energy = [self.product(at, at) + 0.3 for at in (-scale, 0, scale)]
        dip = np.log(energy[1] / np.sqrt(energy[0] * energy[2]))
        return [along.clip(-1, 2), np.sqrt(beside / span).clip(0, 2), dip.clip(-3, 3)]


def _spikes(steps: list[Floats]) -> list[Floats]:
    """Say how far the middle of some steps stands above the largest before and after it."""
    half = len(steps) // 2
    sides = np.max(steps[:half], axis=0), np.max(steps[half + 1 :], axis=0)
    others = [*sides, np.maximum(*sides), np.minimum(*sides)]
    return [
        np.tanh(
            np.log((steps[half].clip(0) + 0.05) / (other.clip(0) + 0.05)).clip(-3) * 2
        )
        for other in others
    ]


def _motion_peaks(edges: Floats) -> Floats:
    """Say how well each frame matches the one before it at the best shift of the camera."""
    spectra = np.array([cv2.dft(frame) for frame in edges])
    spectra /= np.sqrt(np.square(spectra).mean(axis=(1, 2), keepdims=True) * 2) + 1
    peaks = [
        cv2.idft(cv2.mulSpectrums(after, before, 0, conjB=True)).max()
        for before, after in pairwise(spectra)
    ]
    return np.append(1, np.divide(peaks, HEIGHT * WIDTH))


def _shifted(series: Floats, offset: int) -> Floats:
    return series[MARGIN + offset : len(series) - MARGIN + offset]


def _log(squares: Floats) -> Floats:
    return np.asarray(np.log(squares + 1) / 4)
