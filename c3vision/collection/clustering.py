"""Finding a collection's groups.

Several hierarchical clusterings of the graph, each on randomly perturbed weights, give
some thousands of overlapping groups. A large collection is first coarsened to a few
thousand small cells, which are the leaves.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from c3vision.collection.groups import Groups
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.progress import progress_bar

_N_TREES = 6
_WEIGHT_NOISE = 0.3
_MOST_CELLS = 12_000
_LINKS_PER_CELL = 20
_LEAST_ITEMS = 5
_LEAST_PASSING_CELLS, _PASSING = 12, 0.7
_LARGEST_SHARE = 0.55
_MOST_PERSISTENCE = 3.0


def find_groups(graph: sparse.csr_array) -> Groups:
    """Cluster a symmetric similarity graph."""
    random = np.random.default_rng(0)
    orders, spans, persistence = [], [], []
    with progress_bar("Finding groups", _N_TREES + 1, "steps") as bar:
        cells, graph, volumes = _coarsen(graph)
        bar.update()
        upper, n_items = sparse.triu(graph, 1, "csr"), np.bincount(cells)
        for tree in range(_N_TREES):
            noisy = upper.copy()
            noisy.data = upper.data * random.gamma(
                1 / _WEIGHT_NOISE, _WEIGHT_NOISE, upper.nnz
            )
            starts, lengths, lasting = _agglomerate(noisy + noisy.T, volumes)
            orders.append(np.argsort(starts[: len(volumes)]))
            running = np.concatenate([[0], np.cumsum(n_items[orders[-1]])])
            sizes = running[starts + lengths] - running[starts]
            keep = (sizes >= _LEAST_ITEMS) & (sizes <= _LARGEST_SHARE * len(cells))
            # Small, passing clusters are most of a tree, and next to none of the prior.
            keep &= (lengths >= _LEAST_PASSING_CELLS) | (lasting > _PASSING)
            spans.append(
                np.array([starts, starts + lengths])[:, keep] + tree * len(volumes)
            )
            persistence.append(lasting[keep])
            bar.update()
    return Groups(
        cells, np.array(orders), np.hstack(spans), np.concatenate(persistence)
    )


def _coarsen(graph: sparse.csr_array) -> tuple[Ints, sparse.csr_array, Floats]:
    """Join every node to its closest, again and again, until few enough cells are left."""
    cells: Ints = np.arange(graph.shape[0], dtype=np.int32)
    volumes = np.maximum(graph.sum(axis=1, dtype=float), 1e-12)
    while len(volumes) > _MOST_CELLS and graph.nnz:
        # By size, since by volume the outliers between two groups would attract both.
        closest, closeness = _closest(graph, np.bincount(cells).astype(float))
        # No more joins than are needed, since the weakest may cross a group's edge.
        nodes = np.argsort(-closeness, kind="stable")[
            : len(volumes) - _MOST_CELLS * 3 // 4
        ]
        joins = sparse.csr_array(
            (np.ones(len(nodes)), (nodes, closest[nodes])), shape=graph.shape
        )
        _, labels = connected_components(joins, directed=False)
        cells, (graph, volumes) = labels[cells], _contract(graph, volumes, labels)
    # Cells gather many faint links, which only cost time.
    if len(volumes) < len(cells):
        edges = graph.tocoo()
        strongest = np.lexsort([-edges.data, edges.row])
        graph.data[
            strongest[np.arange(graph.nnz) - graph.indptr[edges.row] >= _LINKS_PER_CELL]
        ] = 0
        graph = graph.maximum(graph.T)
    return cells, graph, volumes


def _agglomerate(graph: sparse.csr_array, volumes: Floats) -> tuple[Ints, Ints, Floats]:
    """Merge mutually closest clusters until none are linked (the Paris algorithm).

    Returns the start, length and persistence of every node; the leaves come first.
    """
    n_leaves = len(volumes)
    lengths, starts = np.ones(2 * n_leaves, int), np.zeros(2 * n_leaves, int)
    formed, absorbed = np.full(2 * n_leaves, np.inf), np.full(2 * n_leaves, -np.inf)
    nodes, n_nodes, merges = np.arange(n_leaves), n_leaves, []
    while graph.nnz:
        closest, closeness = _closest(graph, volumes)
        places = np.arange(len(nodes))
        left = np.flatnonzero((closest[closest] == places) & (closest > places))
        if not len(left):  # Rounding has broken the symmetry of a tie.
            left = np.array([np.argmax(closeness)])
        right, parents = closest[left], n_nodes + np.arange(len(left))
        merges.append((parents, nodes[left], nodes[right]))
        formed[parents] = absorbed[nodes[left]] = absorbed[nodes[right]] = np.log(
            closeness[left]
        )
        lengths[parents] = lengths[nodes[left]] + lengths[nodes[right]]
        nodes[left] = nodes[right] = parents
        nodes, labels = np.unique(nodes, return_inverse=True)
        graph, volumes = _contract(graph, volumes, labels)
        n_nodes += len(parents)
    starts[nodes] = np.cumsum(lengths[nodes]) - lengths[nodes]
    for parents, first, second in reversed(merges):
        starts[first], starts[second] = (
            starts[parents],
            starts[parents] + lengths[first],
        )
    # Nothing is known of how tight a cell is, unless it stands alone.
    formed[:n_leaves] = np.where(
        np.isfinite(absorbed[:n_leaves]), absorbed[:n_leaves], 0
    )
    persistence = np.clip(formed - absorbed, 0.01, _MOST_PERSISTENCE)
    return starts[:n_nodes], lengths[:n_nodes], persistence[:n_nodes]


def _closest(graph: sparse.csr_array, volumes: Floats) -> tuple[Ints, Floats]:
    """Find the node that each is linked to most, for their volumes; itself if none."""
    degrees = np.diff(graph.indptr)
    linked = np.flatnonzero(degrees)
    closeness = graph.data / (np.repeat(volumes, degrees) * volumes[graph.indices])
    best, closest = np.zeros(len(volumes)), np.arange(len(volumes))
    best[linked] = np.maximum.reduceat(closeness, graph.indptr[linked])
    candidates = np.where(
        closeness == np.repeat(best, degrees), graph.indices, len(volumes)
    )
    closest[linked] = np.minimum.reduceat(candidates, graph.indptr[linked])
    return closest, best


def _contract(
    graph: sparse.csr_array, volumes: Floats, labels: Ints
) -> tuple[sparse.csr_array, Floats]:
    rows, columns = np.repeat(labels, np.diff(graph.indptr)), labels[graph.indices]
    between, merged = rows != columns, np.bincount(labels, volumes)
    edges = graph.data[between], (rows[between], columns[between])
    return sparse.csr_array(edges, shape=(len(merged), len(merged))), merged.astype(
        float
    )
