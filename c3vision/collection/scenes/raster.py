"""Opening raster files without letting them reach the network."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from c3vision.utils.errors import InputError

#: Side files can name a URL too, so GDAL is also left with no way to fetch one.
OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://",
    "GDAL_HTTPS_PROXY": "offline://",
}
_OPTIONS = {"GDAL_CACHEMAX": 256 * 2**20, "GDAL_VRT_ENABLE_PYTHON": "NO"}
# GDAL goes by content, and has drivers for files that only describe a web service.
_DRIVERS = [
    "GTiff",
    "JP2OpenJPEG",
    "NITF",
    "HFA",
    "VRT",
    "JPEG",
    "PNG",
    "WEBP",
    "BMP",
    "GIF",
    "PNM",
]
_MOST_NESTING = 8
_OPENING = threading.Lock()


@contextmanager
def open_raster(path: Path, allow_remote: bool) -> Iterator[Any]:
    """Give this thread's handle on a file, which keeps its decoded blocks between calls.

    Raises
    ------
    InputError
        With the reason, if opening or reading fails.
    """
    try:
        with rasterio.Env(**_OPTIONS, **({} if allow_remote else OFFLINE)):
            version = path.stat().st_mtime_ns
            yield _handle(path, allow_remote, version, threading.get_ident())
    except (RasterioError, OSError) as error:
        reason = str(error.__cause__ or error).rstrip(".")
        if "not recognized as" in reason:
            reason = "not a scene that we read; save it as GeoTIFF"
        elif "IReadBlock" in reason:
            reason = "it is damaged or cut short; copy it again"
        raise InputError(reason) from error


def close_rasters() -> None:
    """Let go of the files, which Windows would not let anyone move."""
    _handle.cache_clear()


@lru_cache(32)
def _handle(path: Path, allow_remote: bool, *_key: int) -> Any:
    if not allow_remote:
        _check_local(path, _MOST_NESTING)
    return _open(path)


def _open(path: Path) -> Any:
    with _OPENING, warnings.catch_warnings():  # The filters belong to all threads.
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        return rasterio.DatasetReader(path, driver=_DRIVERS)


def _check_local(path: Path, depth: int) -> None:
    """Make sure that a VRT file, and all that it names, are files of this machine."""
    with path.open("rb") as file:
        if b"<VRTDataset" not in file.read(1024).partition(b"\0")[0]:
            _open(path).close()
            return
    try:
        elements = list(ElementTree.parse(path).iter())
    except ElementTree.ParseError as error:
        raise InputError(f"it is not valid VRT ({error})") from error
    if not depth:
        raise InputError("its VRT files name each other in a circle")
    for element in elements:
        if element.tag.lower().endswith(("sourcefilename", "sourcedataset")):
            name = (element.text or "").strip()
            if "://" in name or name.replace("\\", "/").startswith(("/vsi", "//")):
                raise InputError(
                    f"it points at remote data, {name}; add --allow-remote to fetch "
                    "that"
                )
            relative = "1" in element.attrib.values()
            if not (source := path.parent / name if relative else Path(name)).is_file():
                raise InputError(f"it names {source}, which is missing")
            _check_local(source, depth - 1)
