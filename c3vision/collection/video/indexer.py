"""Indexing one video: its shots, their key frames and their sound."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from c3vision.collection import images
from c3vision.collection.embedding import Embedder
from c3vision.collection.pictures import Picture, Read, describe
from c3vision.collection.sources import File
from c3vision.collection.video import KEY_FRAME_SIZE, shot_id, shots
from c3vision.collection.video.classifiers import Detector
from c3vision.collection.video.decoding import Video, open_container
from c3vision.collection.video.sound import describe_sound
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.threads import parallel_map


def read_video(
    embedder: Embedder | None,
    detector: Detector,
    longest: float,
    file: File,
    path: Path,
) -> list[Read]:
    """Make a picture of each shot, and of each part of one that is over ``longest`` seconds."""
    try:
        scanned = shots.scan_for_boundaries(path, detector)
        found = [
            part
            for shot in shots.shots_of(scanned)
            for part in _split(shot, longest, scanned.times)
        ]
        sounds = describe_sound(path, np.array([shot.start for shot in found]))

        def describe_shot(numbered: tuple[int, Image.Image]) -> Picture:
            at, image = numbered
            shot = found[at]
            picture = describe(shot_id(file.id, shot.start, shot.end), image, embedder)
            sound = None if sounds is None else sounds[at].astype("<f4").tobytes()
            frame = images.encode_jpeg(image)
            return replace(
                picture,
                shot=(shot.start, shot.end, shot.key, shot.transition, frame, sound),
            )

        key_frames = _key_frames(path, [shot.key for shot in found], scanned.entries)
        pictures = list(parallel_map(describe_shot, enumerate(key_frames)))
    except InputError as error:
        return [Read(file, error)]
    return [Read(file, pictures, {"may_seek": bool(scanned.entries)})]


def _key_frames(
    path: Path, times: list[float], entries: list[float]
) -> Iterator[Image.Image]:
    with (
        open_container(path) as container,
        progress_bar(f"Key frames of {path.name}", len(times), "shots") as bar,
    ):
        video = Video(container)
        for frame in video.frames_at(times, entries):
            yield video.picture(frame, KEY_FRAME_SIZE)
            bar.update()


def _split(shot: shots.Shot, longest: float, times: Floats) -> Iterator[shots.Shot]:
    """Part a long take, which one key frame could not stand for."""
    first, stop = np.searchsorted(times, [shot.start, shot.end])
    n_parts = min(math.ceil((shot.end - shot.start) / longest), stop - first)
    if n_parts <= 1:
        yield shot
        return
    edges = np.linspace(first, stop, n_parts + 1).astype(int)
    for at in range(n_parts):
        end = shot.end if at == n_parts - 1 else times[edges[at + 1]]
        key = times[(edges[at] + edges[at + 1]) // 2]
        yield shots.Shot(
            float(times[edges[at]]),
            float(end),
            "continued" if at else shot.transition,
            float(key),
        )
