"""Videos, cut into shots. This module loads no decoder."""

SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)
KEY_FRAME_SIZE = 640


def is_video(name: str) -> bool:
    """Tell by a file's name whether it is a video."""
    return name[name.rfind(".") :].lower() in SUFFIXES


def timecode(seconds: float) -> str:
    """Write a time as hours, minutes, seconds and milliseconds."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
