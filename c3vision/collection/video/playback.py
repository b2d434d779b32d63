"""Reading the frames of a collection's shots."""

import io
from collections.abc import Iterator
from contextlib import closing, suppress

from PIL import Image

from c3vision.collection.schema import read_details
from c3vision.collection.store import Collection
from c3vision.collection.video import KEY_FRAME_SIZE
from c3vision.collection.video.decoding import Video, open_container
from c3vision.utils.errors import InputError


def key_frame(collection: Collection, item: str, size: int) -> Image.Image:
    """Give a shot's key frame: the stored copy if that is large enough, or all that is left."""
    with closing(collection.connect()) as database:
        row = database.execute(
            "SELECT key, frame FROM shots WHERE id = ?", [item]
        ).fetchone()
    if not row:
        raise InputError("it has been indexed anew")
    stored = Image.open(io.BytesIO(row[1])).convert("RGB")
    if size > KEY_FRAME_SIZE == max(stored.size):
        with suppress(InputError, StopIteration):
            return next(play(collection, item, size, row[0]))[1]
    return stored


def play(
    collection: Collection, item: str, size: int, start: float | None = None
) -> Iterator[tuple[float, Image.Image]]:
    """Yield each frame of a shot with its time, from ``start`` if that is given."""
    shot = collection.items[collection.row_of[item]]
    assert shot.source and shot.span
    with closing(collection.connect()) as database:
        details = read_details(database, collection.file_id(item))
    with open_container(shot.source) as container:
        video = Video(container)
        first = shot.span[0] if start is None else start
        for time, frame in video.frames_from(first, details["may_seek"]):
            if time >= shot.span[1] - 1e-4:
                return
            yield time, video.picture(frame, size)
