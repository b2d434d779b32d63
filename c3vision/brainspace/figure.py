"""Drawing the selected connections."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from c3vision.brainspace.space import BrainSpace
from c3vision.utils.arrays import Floats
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
    if np.isfinite(space.centres).all():
        figure = _on_a_brain(spreads, space.centres[used])
    else:
        figure = _as_a_matrix(spreads, [space.about["names"][at] for at in used])
    figure.suptitle(
        f"{len(space.pairs)} selected connections, by the spread of their correlation "
        "between items"
    )
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _on_a_brain(spreads: Floats, centres: Floats) -> Figure:
    figure = Figure((11, 4.2), facecolor="white")
    optional_module("nilearn.plotting", "brainspace").plot_connectome(
        spreads,
        centres,
        node_color="#444444",
        node_size=12,
        edge_cmap="viridis",
        edge_vmin=0,
        edge_vmax=spreads.max(),
        edge_kwargs={"linewidth": 1.5},
        axes=figure.add_axes((0, 0, 0.96, 0.9)),
    )
    return figure


def _as_a_matrix(spreads: Floats, names: list[str]) -> Figure:
    figure = Figure((8, 7), layout="constrained")
    axes, size = figure.add_subplot(), min(10, 380 / len(names))
    figure.colorbar(
        axes.imshow(np.where(spreads > 0, spreads, np.nan), vmin=0), shrink=0.7
    )
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(range(len(names)), names, fontsize=size, parse_math=False)
    axes.tick_params("x", rotation=90)
    return figure
