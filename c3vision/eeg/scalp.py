"""Where electrodes lie, for drawing."""

from collections.abc import Sequence

import numpy as np

from c3vision.utils.arrays import Floats

#: With this many electrodes, their average is a fair reference for a picture.
REFERENCED_FROM = 20


def scalp_positions(names: Sequence[str]) -> Floats:
    """Project 10-05 names onto a disc, nose up and with Fpz at radius 0.8; NaN if unknown."""
    from mne.channels import make_standard_montage

    positions = make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    known = {name.casefold(): place for name, place in positions.items()}
    x, y, z = np.array([known.get(name.casefold(), [np.nan] * 3) for name in names]).T
    radius, angle = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
