"""What is said in a video, from subtitles beside it or inside it."""

import html
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

import av
import numpy as np

from c3vision.collection.video import is_video
from c3vision.collection.video.decoding import open_container, seconds_in
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError
from c3vision.utils.tables import read_text

MOST_BYTES = 20_000_000
_SUFFIXES = (".srt", ".vtt")
_TIME = r"(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,6}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-{{1,2}}\s?>\s*{_TIME}(?:\s.*)?")
_MARKUP = re.compile(
    r"</?(?:[ibusc]|font|v|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
# A cue belongs to a shot that has this share of it, or of which it covers this share.
_SHARE = 0.25


@dataclass(frozen=True)
class Cue:
    """Some words, and when they are said."""

    start: float
    end: float
    text: str


def subtitle_files(folder: Path) -> dict[str, list[Path]]:
    """List the subtitles of each video: for ``a.mp4``, such as ``a.srt`` or ``a.en.vtt``."""
    paths = sorted(folder.iterdir())
    videos = defaultdict(list)
    found = defaultdict(list)
    for path in (path for path in paths if is_video(path.name)):
        for name in path.name, path.stem:
            videos[name.casefold()].append(path.name)
    for path in paths:
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith("."):
            name = path.stem.casefold()
            while name and name not in videos:
                name = name.rpartition(".")[0]
            for video in videos.get(name, []):
                found[video].append(path)
    return found


def read_subtitles(path: Path) -> list[Cue]:
    """Read SRT or WebVTT. Libraries for them drop lines that are only a number."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over {MOST_BYTES // 10**6} MB. Check that it holds subtitles."
        )
    lines = read_text(path).splitlines()
    timings = {
        at: match for at, line in enumerate(lines) if (match := _TIMING.fullmatch(line))
    }
    for at, line in enumerate(lines):
        if at not in timings and re.match(r"\s*-?\d[\d:.,\s]*-->", line):
            raise InputError(
                f"{path}, line {at + 1} has times that cannot be read. Write them as "
                "00:01:02,500 --> 00:01:04,000."
            )
    is_vtt = "".join(lines[:9]).lstrip().startswith("WEBVTT")
    if not (timings or is_vtt) and any(map(str.strip, lines)):
        raise InputError(f"{path} has no line of times. Save it as SRT or WebVTT.")
    cues: list[Cue] = []
    before: list[str] = []
    for at, stop in pairwise([*timings, len(lines)]):
        body = lines[at + 1 : stop]
        if is_vtt:  # After an empty line come notes, and the next cue's name.
            body = list(takewhile(bool, body))
        elif (
            stop < len(lines)
            and (body := "\n".join(body).rstrip().split("\n"))[-1].strip().isdigit()
        ):
            body.pop()
        times = timings[at].groups("0")
        start = _seconds(*times[:4])
        end = _seconds(*times[4:])
        said = list(filter(None, map(_plain, body)))
        # Rolling captions begin with the line that the cue before ended on.
        rolls = cues and start <= cues[-1].end + 0.001 and said[:1] == before[-1:]
        cues.append(Cue(start, max(start, end), " ".join(said[bool(rolls) :])))
        before = said
    return cues


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def embedded_subtitles(video: Path) -> list[Cue]:
    """Read all subtitle streams that hold text."""
    cues = []
    with open_container(video) as container:
        streams = [
            stream for stream in container.streams.subtitles if stream.codec_context
        ]
        try:
            for packet in container.demux(streams) if streams else ():
                for part in packet.decode() if packet.pts is not None else ():
                    if text := _plain(
                        getattr(part, "dialogue", b"").decode(errors="replace")
                    ):
                        start = seconds_in(container, packet)
                        cues.append(
                            Cue(
                                start,
                                start
                                + float((packet.duration or 0) * packet.time_base),
                                text,
                            )
                        )
        except av.FFmpegError:
            pass  # Damage has been reported with the frames.
    return cues


def texts_of_shots(cues: list[Cue], starts: Floats, ends: Floats) -> list[str]:
    """Give each shot the cues that are heard during it."""
    texts: list[list[str]] = [[] for _ in starts]
    for cue in sorted(dict.fromkeys(cues), key=lambda cue: cue.start):
        first = max(int(np.searchsorted(starts, cue.start, "right")) - 1, 0)
        span = slice(first, max(int(np.searchsorted(starts, cue.end)), first + 1))
        shared = np.minimum(ends[span], cue.end) - np.maximum(starts[span], cue.start)
        enough = _SHARE * np.minimum(
            cue.end - cue.start, 2 * (ends[span] - starts[span])
        )
        for at in np.flatnonzero((shared >= enough) | (shared == shared.max())):
            if cue.start <= ends[-1]:
                texts[first + at].append(cue.text)
    return [" ".join(filter(None, some)) for some in texts]


def _plain(text: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", text)).split())
