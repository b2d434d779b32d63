"""What is said in a video, from subtitles beside it or inside it."""

import glob
import html
import re
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pysubs2

from c3vision.collection.video import SUFFIXES
from c3vision.collection.video.decoding import open_container, seconds_in
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError
from c3vision.utils.tables import read_text

MOST_BYTES = 20_000_000
_FORMATS = {".srt": "srt", ".vtt": "vtt", ".ass": "ass", ".ssa": "ssa"}
_LANGUAGE = re.compile(r"(\.[a-z]{2,3}([-_][a-z]{2,4})?)?", re.IGNORECASE)
# A cue belongs to a shot that has this share of it, or of which it covers this share.
_SHARE = 0.25


@dataclass(frozen=True)
class Cue:
    """Some words, and when they are said."""

    start: float
    end: float
    text: str


def subtitle_files(video: Path) -> list[Path]:
    """List the files such as ``a.srt`` or ``a.en.vtt`` that belong to ``a.mp4``."""
    found = []
    for path in sorted(video.parent.glob(glob.escape(video.stem) + ".*")):
        middle = path.name[len(video.stem) : -len(path.suffix)].removeprefix(
            video.suffix
        )
        has_own_video = middle and any(
            path.with_suffix(one).exists() for one in SUFFIXES
        )
        if (
            path.suffix.lower() in _FORMATS
            and _LANGUAGE.fullmatch(middle)
            and not has_own_video
        ):
            found.append(path)
    return found


def read_subtitles(path: Path) -> list[Cue]:
    """Read SRT, WebVTT or SubStation."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is over {MOST_BYTES // 10**6} MB. Check that it holds subtitles."
        )
    text = read_text(path)
    try:
        events = pysubs2.SSAFile.from_string(text, _FORMATS[path.suffix.lower()])
    except Exception as error:  # Its parsers let their own errors through.
        raise InputError(f"{path} cannot be read ({error}). Save it as SRT.") from error
    # After an empty line, WebVTT has notes and the next cue's name.
    cues = [
        Cue(e.start / 1000, e.end / 1000, _plain(e.plaintext.partition("\n\n")[0]))
        for e in events
        if not e.is_comment
    ]
    if len(cues) < text.count("-->") or (
        not cues and text.strip() not in ("", "WEBVTT")
    ):
        raise InputError(
            f"{path} has times that cannot be read. Write them as 00:01:02,500 --> "
            "00:01:04,000."
        )
    return cues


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
    return " ".join(html.unescape(re.sub(r"</?[\w.:]+( [^<>]*)?>", "", text)).split())
