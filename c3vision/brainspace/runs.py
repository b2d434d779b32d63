"""One run in the scanner: its regions' signals, cut into the shots that were shown."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from c3vision.brainspace.connectivity import LEAST_VOLUMES
from c3vision.brainspace.regions import MOST_REGIONS, Regions, open_image
from c3vision.utils.arrays import Floats, unit
from c3vision.utils.errors import InputError, check_type, failing_as, listing
from c3vision.utils.storage import PathLike, as_path
from c3vision.utils.tables import is_missing, read_table, read_text
from c3vision.utils.wide_tables import read_wide_table

LAG = 4.5
_ITEM_COLUMNS = ("item", "stim_file")
_CLASS_COLUMNS = ("trial_type", "category", "class")
_USUAL_CONFOUNDS = re.compile(r"(trans|rot)_[xyz]|csf|white_matter")
# The parts of a BIDS name that tell runs apart. The others are not in the name of its events.
_OF_THE_RUN = re.compile(
    r"(sub|ses|task|acq|ce|rec|dir|run)-.*|(?!(bold|timeseries)$)[^-]*"
)
_DRIFT_SECONDS = 128


logger = logging.getLogger(__name__)


class Signals(NamedTuple):
    """Cleaned values of shape ``(n_volumes, n_regions)``, the TR, and the regions' names."""

    values: Floats
    tr: float
    names: list[str]


@dataclass(frozen=True)
class Viewing:
    """One showing of an item, with signals of shape ``(n_volumes, n_regions)``."""

    item: str
    category: str
    signals: Floats
    names: list[str]


@dataclass(frozen=True)
class Run:
    """The files of one run. Those that are not given are sought beside it, by BIDS names.

    Parameters
    ----------
    path : path-like
        A 4D NIfTI image; or regions' time series, as a table or .npy with a row for each
        volume.
    regions : Regions | None
        Needed for NIfTI.
    events : path-like | None
        A table with ``onset``, ``duration``, ``trial_type``, and ``item`` or ``stim_file``.
    confounds : path-like | None
        A table with a row for each volume. Of fMRIPrep's, the motion, CSF and white
        matter are used; of any other, all columns.
    tr : float | None
        Seconds between volumes, if neither a JSON side file nor the header says.
    lag : float
        Seconds by which the haemodynamic response follows the events.
    """

    path: PathLike
    regions: Regions | None = None
    events: PathLike | None = None
    confounds: PathLike | None = None
    tr: float | None = None
    lag: float = LAG

    def __post_init__(self) -> None:
        as_path(self.path)
        check_type(
            "regions",
            self.regions,
            Regions | None,
            "Regions.from_landmarks(FILE) or Regions.from_atlas(FILE)",
        )

    def viewings(self) -> list[Viewing]:
        """Cut the signals into the events."""
        events = self.events or self._beside("events.tsv", "events.csv")
        if not events:
            raise InputError(
                f"There is no {self._stem}_events.tsv beside {self.path}. Give "
                "--events."
            )
        table = read_table(Path(events), ["onset", "duration", _CLASS_COLUMNS])
        signals, tr, regions = self.signals()
        categories = table.optional_texts(*_CLASS_COLUMNS) or []
        items = table.optional_texts(*_ITEM_COLUMNS)
        viewings, late, short = [], [], []
        times = zip(
            table.lines, table.numbers("onset"), table.numbers("duration"), strict=True
        )
        for at, (line, onset, duration) in enumerate(times):
            item, category = items[at] if items else "", categories[at]
            if items and is_missing(item):  # Rest, or a key press.
                continue
            if not (onset >= 0 and duration >= 0) or is_missing(category):
                raise InputError(
                    f"{events}, line {line} needs an onset and a duration from 0 up, "
                    "and a trial_type."
                )
            volumes = np.ceil(
                (np.array([onset, onset + duration]) + self.lag) / tr - 1e-6
            )
            first, stop = volumes.clip(0, len(signals)).astype(int)
            if onset + duration > (len(signals) + 1) * tr:
                late.append(f"{item or category} (line {line})")
            elif stop - first < LEAST_VOLUMES:
                short.append(f"{item or category} (line {line})")
            viewings.append(
                Viewing(
                    item.replace("\\", "/"),
                    category.casefold(),
                    signals[first:stop],
                    regions,
                )
            )
        if late:
            raise InputError(
                f"In {events}, {listing(late)} go past the end of the scan at "
                f"{len(signals) * tr:g} s. Check that the times are in seconds and "
                "the TR is right, that each row of a time series is a volume, or "
                "leave them out."
            )
        if short:
            raise InputError(
                f"In {events}, {listing(short)} have under {LEAST_VOLUMES} volumes of "
                f"{tr:g} s, too few for a correlation. Leave them out."
            )
        return viewings

    def signals(self) -> Signals:
        """Read and clean the regions' signals."""
        path, header = Path(self.path), None
        if path.name.lower().endswith((".nii", ".nii.gz")):
            if self.regions is None:
                raise InputError(f"{path} needs regions. Give --landmarks or --atlas.")
            scan = open_image(path)
            if scan.ndim != 4:
                raise InputError(
                    f"{path} is a single volume. Give the whole run, as a 4D image."
                )
            voxels, header = self.regions.series(scan, path), scan.header
            names = self.regions.names
        else:
            series, names = self._ready_series(path)
            voxels = list(series.T[..., None])
        tr = self._tr(header)
        nuisance = self._nuisance(len(voxels[0]), tr)
        cleaned = (one - nuisance @ (nuisance.T @ one) for one in voxels)
        return Signals(np.column_stack(list(map(_first_component, cleaned))), tr, names)

    @property
    def _stem(self) -> str:
        return "_".join(filter(_OF_THE_RUN.fullmatch, self._name.split("_")))

    @property
    def _name(self) -> str:
        return Path(Path(self.path).name.removesuffix(".gz")).stem

    def _beside(self, *endings: str) -> Path | None:
        names = (
            f"{stem}_{ending}"
            for stem in (self._stem, self._name)
            for ending in endings
        )
        return next(filter(Path.is_file, map(Path(self.path).with_name, names)), None)

    def _ready_series(self, path: Path) -> tuple[Floats, list[str]]:
        if path.suffix.lower() in (".npz", ".mat"):
            raise InputError(
                f"{path} may hold several arrays. Save the time series alone, as .npy "
                "or CSV."
            )
        if path.suffix.lower() == ".npy":
            with failing_as(
                f"{path} holds no table of numbers. Write it with numpy.save."
            ):
                series = np.load(path).astype(float)
                names = list(map(str, range(1, series.shape[1] + 1)))
        else:
            columns = read_wide_table(path)
            names, series = list(columns), np.array(list(columns.values())).T
        expected = len(self.regions.names) if self.regions else len(names)
        if (
            series.ndim != 2
            or len(series) < LEAST_VOLUMES
            or not 2 <= len(names) == expected <= MOST_REGIONS
        ):
            raise InputError(
                f"{path} has the shape {series.shape}. Give a row for each volume, "
                f"and a column for each of 2 to {MOST_REGIONS} regions, as many as "
                "there are landmarks."
            )
        usable = np.isfinite(series).all(axis=0) & (series != series[0]).any(axis=0)
        if not usable.all():
            raise InputError(
                f"In {path}, the regions {listing(np.array(names)[~usable])} are flat "
                "or have gaps. Leave them out."
            )
        return series, names

    def _tr(self, header: Any) -> float:
        side_file, tr = Path(self.path).with_name(f"{self._name}.json"), self.tr
        if tr is None and side_file.is_file():
            try:
                tr = (
                    float(json.loads(read_text(side_file)).get("RepetitionTime", 0))
                    or None
                )
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{side_file} cannot be read ({error}). Correct it, or give --tr."
                ) from error
        if tr is None and header is not None:
            tr = float(header.get_zooms()[3]) * {"sec": 1, "msec": 1e-3}.get(
                header.get_xyzt_units()[1], 0
            )
        if not (tr and 0.05 <= tr <= 20):
            raise InputError(
                f"The TR of {self.path} is {tr or 'unknown'}. Give --tr, the seconds "
                "between volumes."
            )
        return tr

    def _nuisance(self, n_volumes: int, tr: float) -> Floats:
        """Give an orthonormal basis of the mean, the trend, slow drifts and the confounds."""
        times = (np.arange(n_volumes) + 0.5) / n_volumes
        orders = np.arange(int(2 * n_volumes * tr / _DRIFT_SECONDS) + 1)
        columns = [times, *np.cos(np.pi * orders[:, None] * times)]
        if path := self.confounds or self._beside(
            "desc-confounds_timeseries.tsv", "desc-confounds_regressors.tsv"
        ):
            given = read_wide_table(Path(path))
            usual = [
                values
                for name, values in given.items()
                if _USUAL_CONFOUNDS.fullmatch(name)
            ]
            confounds = np.ma.masked_invalid(
                usual if "trans_x" in given else list(given.values())
            )
            if confounds.shape[1] != n_volumes:
                raise InputError(
                    f"{path} has {confounds.shape[1]} rows, and {self.path} has "
                    f"{n_volumes} volumes. Give its own confounds."
                )
            # A gap, such as the first value of a derivative, takes the mean.
            columns += list(unit(confounds.anom(axis=1).filled(0)))
        if 2 * len(columns) > n_volumes:
            raise InputError(
                f"{self.path} has {n_volumes} volumes, of which {len(columns)} "
                "confounds and drifts would leave too little. Give fewer confounds, "
                "or a longer run."
            )
        logger.info("%s: a TR of %g s; confounds: %s.", self.path, tr, path or "none")
        basis, strengths, _ = np.linalg.svd(np.transpose(columns), full_matrices=False)
        return np.asarray(basis[:, strengths > 1e-8 * strengths[0]])


def _first_component(voxels: Floats) -> Floats:
    """Give the first principal component, signed like the mean so that correlations are too."""
    if voxels.shape[1] > len(voxels):
        component = np.linalg.eigh(voxels @ voxels.T)[1][:, -1]
    else:
        component = unit(voxels @ np.linalg.eigh(voxels.T @ voxels)[1][:, -1])
    return np.asarray(
        component * np.copysign(len(voxels) ** 0.5, component @ voxels.sum(axis=1))
    )
