"""Files of arrays with a JSON header, which hold no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from c3vision.utils.errors import InputError, failing_as
from c3vision.utils.storage import check_format, replacing

MOST_BYTES = 2_500_000_000


def write_archive(
    path: Path, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write an .npz file, whatever its name."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(
            file,
            header=json.dumps({"format": version, **header}, default=asdict),
            **arrays,
        )


@contextmanager
def read_archive(
    path: Path, version: int, kind: str, maker: str
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield the header and arrays. Any failure to use them means that the file is no ``kind``."""
    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}. Make one with {maker}.")
    with failing_as(f"{path} is not a {kind}, or is damaged. Make one with {maker}."):
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            members = stored.zip.infolist() if stored.zip else []
            if sum(member.file_size for member in members) > MOST_BYTES:
                raise ValueError("too large")
            arrays = dict(stored)
        header = json.loads(str(arrays.pop("header")))
        check_format(path, header.pop("format"), version)
        yield header, arrays
