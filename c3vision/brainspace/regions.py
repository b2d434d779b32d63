"""Regions of the brain, and the voxels of a scan that belong to each."""

import logging
import math
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from c3vision.utils.arrays import Floats, Ints, batches
from c3vision.utils.errors import InputError, failing_as, listing, optional_module
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike, as_path, check_file
from c3vision.utils.tables import read_table

MOST_REGIONS = 2000
MOST_VALUES = 2_000_000_000
_VALUES_AT_ONCE = 30_000_000
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Regions:
    """Spheres around landmarks, or the parcels of an atlas. Make them with the class methods.

    Attributes
    ----------
    names : list of str
        Of each region.
    centres : ndarray, shape (n_regions, 3)
        In the millimetres of the scans' own space.
    """

    names: list[str]
    centres: Floats
    radius: float = 0.0
    atlas: Any = None

    def __post_init__(self) -> None:
        if not 2 <= len(self.names) <= MOST_REGIONS:
            raise InputError(
                f"There are {len(self.names)} regions. Give 2 to {MOST_REGIONS}."
            )

    @classmethod
    def from_landmarks(cls, path: PathLike, radius: float = 5.0) -> "Regions":
        """Read a table with the columns x, y and z, and perhaps name."""
        table = read_table(as_path(path), ["x", "y", "z"])
        centres = np.array(table.filled_rows("xyz"))
        given = table.optional_texts("name") or [""] * len(centres)
        return cls(
            [name or str(at) for at, name in enumerate(given, 1)], centres, radius
        )

    @classmethod
    def from_atlas(cls, path: PathLike) -> "Regions":
        """Read a NIfTI image in which each region has a whole number, and the rest has 0."""
        atlas = open_image(as_path(path))
        with _reading(as_path(path)):
            values = np.asarray(atlas.dataobj)
        if (
            values.squeeze().ndim > 3
            or (values := np.nan_to_num(values.reshape(values.shape[:3]))).min() < 0
            or (abs(values - values.round()) > 1e-3).any()
        ):
            raise InputError(
                f"{path} is no atlas of labels. Give a 3D image of whole numbers."
            )
        voxels = np.argwhere(values := values.round().astype(np.int32))
        labels, members = np.unique(values[*voxels.T], return_inverse=True)
        sums = np.array(
            [np.bincount(members, axis) for axis in _to_world(atlas, voxels).T]
        ).T
        if len(labels) < 2:
            raise InputError(
                f"{path} has under two labels. Give an atlas, and not a mask."
            )
        numbered = np.zeros_like(values)
        numbered[*voxels.T] = members + 1
        image = optional_module("nilearn.image", "brainspace").new_img_like(
            atlas, numbered
        )
        return cls(
            list(map(str, labels)), sums / np.bincount(members)[:, None], atlas=image
        )

    def voxels(self, scan: Any) -> list[Ints]:
        """Give each region's voxels in a scan, as rows of three indices."""
        shape = scan.shape[:3]
        if self.atlas is not None:
            atlas = optional_module("nilearn.image", "brainspace").resample_img(
                self.atlas, scan.affine, shape, "nearest"
            )
            values = np.asarray(atlas.dataobj)
            inside = np.argwhere(values)
            return [
                inside[values[*inside.T] == at + 1] for at in range(len(self.names))
            ]
        inverse = np.linalg.inv(scan.affine)
        reach = np.ceil(self.radius * np.linalg.norm(inverse[:3, :3], axis=1)).astype(
            int
        )
        offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
        found = []
        for centre in self.centres:
            block = np.round(inverse[:3] @ [*centre, 1]).astype(int) + offsets
            # The nearest voxel always counts, however coarse the scan is.
            near = (
                np.linalg.norm(_to_world(scan, block) - centre, axis=1) <= self.radius
            ) | ~offsets.any(axis=1)
            found.append(block[near & ((block >= 0) & (block < shape)).all(axis=1)])
        return found

    def series(self, scan: Any, source: Path) -> list[Floats]:
        """Give each region's voxels that have a signal, of shape ``(n_volumes, n_voxels)``."""
        places = self.voxels(scan)
        wanted, parts = np.vstack(places).T, np.cumsum([len(one) for one in places])
        dtype = np.result_type(scan.get_data_dtype(), np.float32)
        values = np.empty((wanted.shape[1], scan.shape[3]), dtype)
        runs = batches(
            scan.shape[3], max(1, _VALUES_AT_ONCE // math.prod(scan.shape[:3]))
        )
        with (
            _reading(source),
            progress_bar(f"Reading {source.name}", scan.shape[3], "volumes") as bar,
        ):
            for run in runs:
                values[:, run] = scan.dataobj[..., run][*wanted]
                bar.update(run.stop - run.start)
        live = [_with_signal(one).T for one in np.split(values, parts[:-1])]
        if empty := [
            name for name, one in zip(self.names, live, strict=True) if not one.size
        ]:
            raise InputError(
                f"The regions {listing(empty, 20)} lie outside the image in {source}, "
                "or where it has no signal. Check that they are in its space, or "
                "leave them out."
            )
        self._report_twins(places, source)
        return live

    def _report_twins(self, places: list[Ints], source: Path) -> None:
        by_place = defaultdict(list)
        for name, voxels in zip(self.names, places, strict=True):
            by_place[voxels.tobytes()].append(name)
        if twins := [
            " and ".join(names) for names in by_place.values() if len(names) > 1
        ]:
            logger.warning(
                "In %s, the regions %s have the same voxels, and so the same signal. "
                "Check that their coordinates are in millimetres, and differ.",
                source,
                listing(twins),
            )


def _with_signal(voxels: Floats) -> Floats:
    usable = np.isfinite(voxels).all(axis=1) & (voxels != voxels[:, :1]).any(axis=1)
    return voxels if usable.all() else voxels[usable]


def open_image(path: Path) -> Any:
    """Open a NIfTI image, without reading its values."""
    nibabel = optional_module("nibabel", "brainspace")
    check_file(path)
    with _reading(path):
        # Or each piece of a compressed file would be sought from its start.
        image = nibabel.load(path, keep_file_open=path.suffix.lower() == ".gz")
    if math.prod(image.shape) > MOST_VALUES:
        raise InputError(
            f"{path} has over {MOST_VALUES:,} values. Resample it, or split the run."
        )
    return image


def _reading(path: Path) -> AbstractContextManager[None]:
    return failing_as(
        f"{path} cannot be read as NIfTI, or is cut short. Copy it again."
    )


def _to_world(image: Any, voxels: Ints) -> Floats:
    return np.asarray(voxels @ image.affine[:3, :3].T + image.affine[:3, 3])
