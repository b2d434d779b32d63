"""Simulated fMRI, in which each category of item couples some pairs of regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from c3vision.utils.arrays import Ints
from c3vision.utils.errors import optional_module
from c3vision.utils.tables import write_table

TR = 1.5
_VOXEL_MM, _VOXELS_APART, _LAG_VOLUMES = 5.0, 3, 3
_COUPLING, _VOXEL_NOISE = 0.55, 1.0
_HALF_BRAIN = np.array([66, 86, 62])
_MIDDLE = np.array([0, -17, 14])


@dataclass(frozen=True)
class Simulated:
    """The files of one run, and the planted pairs of regions, each in ascending order."""

    run: Path
    landmarks: Path
    pairs: Ints


def simulate_run(
    folder: Path,
    items: Sequence[str],
    categories: Sequence[str],
    n_regions: int = 358,
    n_pairs: int = 10,
    n_volumes: int = 40,
    seed: int = 0,
) -> Simulated:
    """Write a run with BIDS events, landmarks, and confounds that would couple all regions.

    Each category has ``n_pairs``, and each item is shown for ``n_volumes``.
    """
    nibabel = optional_module("nibabel", "brainspace")
    random, names = np.random.default_rng(seed), sorted(set(categories))
    pairs = np.sort(
        random.permutation(n_regions)[: 2 * n_pairs * len(names)].reshape(
            len(names), -1, 2
        )
    )
    signals = random.normal(size=(len(items) * n_volumes + _LAG_VOLUMES, n_regions))
    for at, category in enumerate(categories):
        shot = signals[_LAG_VOLUMES + at * n_volumes :][:n_volumes]
        first, second = pairs[names.index(category)].T
        shot[:, second] = (
            _COUPLING * shot[:, first] + (1 - _COUPLING**2) ** 0.5 * shot[:, second]
        )
    motion = random.normal(size=len(signals))
    signals += 2 * motion[:, None] + np.linspace(0, 30, len(signals))[:, None]

    shape = (2 * _HALF_BRAIN / _VOXEL_MM).astype(int) + 1
    affine = nibabel.affines.from_matvec(_VOXEL_MM * np.eye(3), _MIDDLE - _HALF_BRAIN)
    grid = np.argwhere(np.ones(shape // _VOXELS_APART)) * _VOXELS_APART + 1
    depths = np.linalg.norm(grid * _VOXEL_MM / _HALF_BRAIN - 1, axis=1)
    centres = random.permutation(
        grid[np.argsort(depths)[: max(n_regions, len(grid) // 2)]]
    )[:n_regions]
    values = np.zeros((*shape, len(signals)), np.int16)
    for offset in np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]).astype(int):
        values[*(centres + offset).T] = 1000 + 10 * random.normal(
            signals.T, _VOXEL_NOISE
        )
    image = nibabel.Nifti1Image(values, affine)
    image.header.set_zooms((*[_VOXEL_MM] * 3, TR))
    image.header.set_xyzt_units("mm", "sec")

    made = Simulated(
        folder / "task-view_desc-preproc_bold.nii",
        folder / "landmarks.csv",
        pairs.reshape(-1, 2),
    )
    write_table(
        made.landmarks,
        ["x", "y", "z"],
        nibabel.affines.apply_affine(affine, centres).tolist(),
    )
    image.to_filename(made.run)
    seconds = n_volumes * TR
    events = (
        (at * seconds, seconds, *row)
        for at, row in enumerate(zip(categories, items, strict=True))
    )
    write_table(
        folder / "task-view_events.tsv",
        ["onset", "duration", "trial_type", "stim_file"],
        events,
        "\t",
    )
    write_table(
        folder / "task-view_desc-confounds_timeseries.tsv",
        ["trans_x"],
        motion[:, None].tolist(),
        "\t",
    )
    return made
