"""Videos, cut into shots. This module loads no decoder."""

import re

SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)
KEY_FRAME_SIZE = 640
_SHOT_ID = re.compile(r"(.+)#(\d+\.\d+)-(\d+\.\d+)s", re.DOTALL)


def is_video(name: str) -> bool:
    """Tell by a file's name whether it is a video."""
    return name[name.rfind(".") :].lower() in SUFFIXES


def shot_id(video: str, start: float, end: float) -> str:
    """Name a shot, so that one with other boundaries cannot inherit its verdict."""
    return f"{video}#{start:.3f}-{end:.3f}s"


def parse_shot_id(item: str) -> tuple[str, float, float] | None:
    """Undo `shot_id`, which works also for a shot that a later indexing has replaced."""
    match = _SHOT_ID.fullmatch(item)
    return (match[1], float(match[2]), float(match[3])) if match else None


def timecode(seconds: float) -> str:
    """Write a time as hours, minutes, seconds and milliseconds."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
