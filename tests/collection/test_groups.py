import numpy as np
import pytest

from c3vision.collection import clustering


def members(groups):
    """The groups as a dense (n_groups, n_items) table."""
    leaves = groups.orders.ravel()
    return np.array(
        [np.isin(groups.cells, leaves[start:stop]) for start, stop in groups.spans.T]
    )


@pytest.mark.parametrize("most_cells", [12_000, 800])
def test_every_cluster_is_a_group_and_a_persistent_one(
    clusters, monkeypatch, most_cells
):
    monkeypatch.setattr(clustering, "_MOST_CELLS", most_cells)
    groups = clustering.find_groups(clusters.graph)
    assert groups.orders.shape[1] <= most_cells
    table = members(groups)
    for cluster in range(40):
        truth = np.arange(2000) // 50 == cluster
        overlap = (table & truth).sum(axis=1) / (table | truth).sum(axis=1)
        assert groups.persistence[overlap > 0.95].max() > 1


def test_sums_over_spans_equal_sums_over_members(clusters):
    groups, random = clusters.groups, np.random.default_rng(0)
    table, rows = members(groups), random.choice(2000, 300, replace=False)
    values, weights = random.normal(size=300), random.random(len(table))
    np.testing.assert_allclose(
        groups.totals(values, rows), table[:, rows] @ values, atol=1e-9
    )
    np.testing.assert_allclose(groups.coverage(weights)[groups.cells], weights @ table)
