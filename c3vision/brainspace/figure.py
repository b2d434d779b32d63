"""Drawing the selected connections."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from c3vision.brainspace.space import BrainSpace
from c3vision.utils.errors import optional_module
from c3vision.utils.storage import replacing


def draw_connections(space: BrainSpace, path: Path) -> None:
    """Draw them on a glass brain in MNI space or, with no coordinates, as a matrix.

    Their colour is how much each varies between the items.
    """
    used, pairs = np.unique(space.pairs, return_inverse=True)
    spreads = np.zeros((len(used), len(used)))
    spreads[*pairs.T] = space.responses.std(axis=0)
    spreads += spreads.T
    figure = Figure(
        (11, 4.2),
        facecolor="white",
        layout=None if np.isfinite(space.centres).all() else "constrained",
    )
    if np.isfinite(space.centres).all():
        optional_module("nilearn.plotting", "brainspace").plot_connectome(
            spreads,
            space.centres[used],
            node_color="#444444",
            node_size=12,
            edge_cmap="viridis",
            edge_vmin=0,
            edge_vmax=spreads.max(),
            edge_kwargs={"linewidth": 1.5},
            axes=figure.add_axes((0, 0, 0.96, 0.9)),
        )
    else:
        axes = figure.add_subplot(xlabel="region", ylabel="region", aspect=1)
        ends, labels = pairs.T, [space.about["names"][at] for at in used]
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(range(len(used)), labels, fontsize=min(9, 200 / len(used)))
        axes.tick_params("x", rotation=90)
        figure.colorbar(
            axes.scatter(
                ends[0], ends[1], c=space.responses.std(axis=0), marker="s", vmin=0
            )
        )
    figure.suptitle(
        f"{len(space.pairs)} selected connections, by the spread of their correlation "
        "between items"
    )
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
