"""Reading a video's frames, each at its own time."""

import logging
import math
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av

from c3vision.collection.video import timecode
from c3vision.utils.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

# FFmpeg goes by content, and a playlist could name any file or URL.
_SAFE = {
    "protocol_whitelist": "file",
    "format_whitelist": "asf,avi,dv,flv,gif,h264,hevc,m4v,matroska,mov,mpeg,mpegts,"
    "mpegvideo,mxf,ogg,yuv4mpegpipe",
}
MOST_PIXELS = 8192 * 4352
_USUAL_RATE = 25
# In seconds: no decoder holds frames back for longer.
_REORDERING = 0.5
_MISSING_SECONDS, _INSTANT = 1.0, 1e-4

logger = logging.getLogger(__name__)


@contextmanager
def open_container(path: Path) -> Iterator[Any]:
    """Open a local media file, raising `InputError` with the reason if that fails."""
    try:
        with av.open(
            f"file:{path}", container_options=_SAFE, metadata_errors="replace"
        ) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(
            f"not a video that we read, or cut short ({error.strerror})"
        ) from error


def seconds_in(container: Any, frame: Any) -> float:
    """Give the time of a frame or packet from the start of its file, as players count it."""
    return float(frame.pts * frame.time_base) - _origin(container)


def _own_duration(container: Any, stream: Any) -> float:
    """Give a stream's length, or 0. That of its file may be the length of the sound."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # Matroska notes where each stream ends.
    if tag := re.fullmatch(
        r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")
    ):
        return (
            3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - _origin(container)
        )
    return 0


def _origin(container: Any) -> float:
    return float((container.start_time or 0) / av.time_base)


class Video:
    """The main picture stream of an open file.

    Attributes
    ----------
    duration : float
        What the file claims, in seconds, or 0.
    end : float
        The end of the last frame read.
    has_true_times : bool
        False once a frame has lacked a time or gone back in it, which rules out seeking.
    """

    def __init__(self, container: Any, rough: bool = False) -> None:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context
            and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise InputError("it has no picture that we can decode")
        self._container, self._stream = container, streams[0]
        if self._stream.width * self._stream.height > MOST_PIXELS:
            raise InputError("its frames are larger than 8K; scale it down")
        self._stream.thread_type = "AUTO"
        options = {"max_pixels": str(MOST_PIXELS)}
        if rough:  # What these steps smooth away is lost in a miniature anyway.
            options |= {"skip_loop_filter": "all", "flags2": "+fast"}
        self._stream.codec_context.options = options
        self._usual_step = 1 / float(self._stream.guessed_rate or _USUAL_RATE)
        own = _own_duration(container, self._stream)
        self.duration: float = own or (container.duration or 0) / av.time_base
        self._knows_duration = bool(own) or len(container.streams) == 1
        self.end, self.has_true_times, self._n_errors = 0.0, True, 0
        self._wanted_from = 0.0

    def frames(self, start: float | None = None) -> Iterator[tuple[float, Any]]:
        """Yield each frame with its time, from the key frame before ``start``."""
        if start is not None:
            origin = _origin(self._container)
            self._container.seek(
                int((origin + start) / self._stream.time_base), stream=self._stream
            )
        latest, shift = None, 0.0
        for frame in self._decode():
            time = (
                None
                if frame.pts is None
                else seconds_in(self._container, frame) + shift
            )
            if time is None or (latest is not None and time <= latest):
                following = 0.0 if latest is None else latest + self._usual_step
                # A long step back is a new clock, as where two recordings were joined.
                if time is not None and following - time > _MISSING_SECONDS:
                    shift += following - time
                time, self.has_true_times = following, False
            step = (
                float(frame.duration * frame.time_base)
                if frame.duration and frame.time_base
                else self._usual_step
            )
            latest, self.end = time, time + step
            yield max(time, 0.0), frame

    def frames_from(self, time: float, may_seek: bool) -> Iterator[tuple[float, Any]]:
        """Yield each frame with its time, from a time on."""
        lead = 0.0
        while True:
            frames = self.frames(time - lead if may_seek else None)
            first = list(islice(frames, 1))
            if (
                not may_seek
                or lead > time
                or (first and first[0][0] <= time + _INSTANT)
            ):
                return dropwhile(
                    lambda pair: pair[0] < time - _INSTANT, chain(first, frames)
                )
            # Some containers seek to after the time, and need a run-up.
            lead = 2 * lead + 1

    def frames_at(
        self, times: Iterable[float], entries: Sequence[float]
    ) -> Iterator[Any]:
        """Yield the frame at each of some ascending times, or else the last that was read.

        ``entries`` are the times at which decoding can begin; none if seeking is ruled out.
        """
        frames, now, frame = self.frames(), -1.0, None
        for time in times:
            # Frames that no other depends on need not be decoded on the way.
            self._wanted_from = time - _REORDERING if entries else 0
            if bisect(entries, time) > bisect(entries, max(now, 0) + _REORDERING):
                frames = self.frames_from(time, True)
            while now < time - _INSTANT:
                now, frame = next(frames, (math.inf, frame))
            if frame is None:
                raise InputError("no frame of it can be decoded")
            yield frame

    def report_damage(self, name: object) -> None:
        """After a whole pass, say what could not be read."""
        if self._knows_duration and self.duration - self.end > _MISSING_SECONDS:
            logger.warning(
                "%s is damaged: it ends at %s of %s.",
                name,
                timecode(self.end),
                timecode(self.duration),
            )
        elif self._n_errors:
            logger.warning(
                "%s is damaged: %d parts of it were skipped.", name, self._n_errors
            )

    def picture(self, frame: Any, size: int) -> "Image.Image":
        """Convert a frame as a player shows it, with a longer side of at most ``size``."""
        width = frame.width * float(self._stream.sample_aspect_ratio or 1)
        scale = min(1, size / max(width, frame.height))
        image: Image.Image = frame.to_image(
            width=max(1, round(width * scale)),
            height=max(1, round(frame.height * scale)),
            interpolation="AREA",
        )
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image

    def _decode(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux(self._stream):
                if self._wanted_from > 0 and packet.pts is not None:
                    is_early = seconds_in(self._container, packet) < self._wanted_from
                    self._stream.codec_context.skip_frame = (
                        "NONREF" if is_early else "DEFAULT"
                    )
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._n_errors += 1
        except av.FFmpegError:
            self._n_errors += 1
