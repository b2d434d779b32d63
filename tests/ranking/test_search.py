import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from support import clustered_collection

from c3vision import Search
from c3vision.ranking.belief import Belief
from c3vision.ranking.blocks import choose_block
from c3vision.ranking.search import METHODS
from c3vision.utils.errors import InputError


def scores(hits, random, separation=1.19):
    """Honest scores; the default is an AUC of 0.80."""
    return separation * random.normal(separation * np.asarray(hits)) - separation**2 / 2


def of(collection, *groups):
    return {item for item in collection.ids if int(item.split("/")[0]) in groups}


def loop(search, targets, n_blocks, seed=0, spoil=lambda values, random: values):
    random, blocks = np.random.default_rng(seed), []
    for _ in range(n_blocks):
        blocks.append(ids := search.next_block(100))
        search.add_scores(
            ids, spoil(scores([item in targets for item in ids], random), random)
        )
    return blocks


def precision(search, targets):
    hits = [item in targets for item in search.ranking().ids]
    return average_precision_score(hits, -np.arange(len(hits)))


def probability(search, item):
    ranking = search.ranking()
    return ranking.probabilities[ranking.ids.index(item)]


@pytest.mark.parametrize("groups", [(3,), (3, 17)])
def test_the_loop_finds_its_targets_and_spares_the_p3(clusters, groups):
    search, targets = Search(clusters, seed=0), of(clusters, *groups)
    assert not search.found and not search.finished
    blocks = loop(search, targets, 10)
    assert search.found
    assert search.finished or len(groups) > 1
    assert precision(search, targets) > 0.97
    assert search.n_found == pytest.approx(len(targets), abs=5)
    assert len({item.split("/")[0] for item in blocks[0]}) == 40, (
        "the first block covers all groups"
    )
    assert all(len(set(block)) == 100 for block in blocks)
    assert len(set().union(*blocks)) < 1000, "doubtful items are repeated"
    assert np.mean([item in targets for block in blocks for item in block]) < 0.12


@pytest.mark.parametrize("n_items", [1000, 50_000])
def test_likely_targets_are_few_and_kept_apart(n_items):
    random, rows = np.random.default_rng(0), np.arange(n_items)
    chances = np.where(rows < 200, 0.8, 0.001)
    for _ in range(10):
        belief = Belief(chances, chances, 0, False, chances, caution=2)
        block = choose_block(belief, np.zeros(n_items, int), rows, 100, 0.1, random)
        places = np.flatnonzero(block < 200)
        assert len(set(block)) == 100
        assert 5 <= len(places) <= 13
        assert np.diff(places).min() >= 6


@pytest.mark.parametrize(
    "spoil",
    [
        lambda values, random: values,
        lambda values, random: values + 1,
        lambda values, random: 2.5 * values + 1,
        lambda values, random: np.where(
            random.random(100) < 0.03, random.normal(0, 10, 100), values
        ),
    ],
    ids=["honest", "shifted", "noisier", "wild"],
)
def test_nothing_is_found_where_there_is_nothing_but_a_target_still_is(clusters, spoil):
    searches = [Search(clusters, seed) for seed in range(8)]
    for seed, search in enumerate(searches):
        loop(search, of(clusters, 5) if seed < 2 else set(), 10, seed, spoil)
    assert [search.found for search in searches] == [True] * 2 + [False] * 6
    assert np.mean([search.finished for search in searches]) > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ranks_everything_and_obeys_verdicts(clusters, method):
    search, targets = Search(clusters, method=method), of(clusters, 3)
    assert sorted(search.ranking().ids) == sorted(clusters.ids)
    shown = clusters.ids[::2]
    search.add_scores(
        shown, scores([item in targets for item in shown], np.random.default_rng(0), 2)
    )
    assert precision(search, targets) > (0.2 if method in ("eeg", "resort") else 0.9)
    search.add_scores(["3/150", "0/0"], [40, -40])
    search.add_verdict("3/150", False)
    search.add_verdict("0/0", True)
    ranking = search.ranking()
    assert (ranking.ids[0], ranking.ids[-1]) == ("0/0", "3/150")
    assert (ranking.probabilities[0], ranking.probabilities[-1]) == (1, 0)
    assert (np.diff(ranking.probabilities) <= 0).all()


def test_one_example_lifts_its_group_and_can_be_withdrawn(clusters):
    search = Search(clusters, seed=0)
    before = search.ranking()
    search.add_verdict("3/150", True)
    assert search.found
    assert precision(search, of(clusters, 3)) > 0.97
    assert "3/150" not in search.next_block(2000)
    search.add_verdict("3/150", None)
    assert search.ranking().ids == before.ids


def test_repeats_add_up_and_missing_scores_are_ignored(clusters):
    once, twice, split = (Search(clusters) for _ in range(3))
    once.add_scores(["0/0", "1/50"], [1, None])
    twice.add_scores(["0/0", "0/0"], [1, 1])
    for _ in range(2):
        split.add_scores(["0/0"], np.array([1.0]))
    assert (
        probability(twice, "0/0")
        == probability(split, "0/0")
        > 2 * probability(once, "0/0")
    )
    assert probability(once, "1/50") == pytest.approx(
        probability(once, "1/51"), rel=0.1
    )


def test_an_items_own_score_counts_when_targets_look_unalike(clusters):
    random = np.random.default_rng(0)
    targets = set(random.choice(clusters.ids, 40, replace=False))
    both = [Search(clusters), Search(clusters, method="eeg")]
    values = scores([item in targets for item in clusters.ids], random, 2.5)
    for search in both:
        search.add_scores(clusters.ids, values)
    assert precision(both[0], targets) > 0.9 * precision(both[1], targets)


@pytest.mark.parametrize("others", [None, 0, -8])
def test_scores_that_are_not_noisy(clusters, others):
    search, targets = Search(clusters), of(clusters, 3)
    shown = [
        item for item in clusters.ids[::4] if item in targets or others is not None
    ]
    search.add_scores(shown, [8 if item in targets else others for item in shown])
    assert search.found
    assert precision(search, targets) > 0.97


def test_a_prior_orders_until_the_evidence_overrules_it(clusters):
    random, group = np.random.default_rng(0), np.arange(2000) // 50
    prior = random.uniform(0, 0.05, 2000) + 0.6 * (group == 1) + 0.3 * (group == 2)
    search = Search(clusters, seed=0, prior=prior)
    assert search.ranking().ids == clusters.ids_at(np.argsort(-prior))
    shown = clusters.ids[50:150:2]
    search.add_scores(shown, scores(group[50:150:2] == 2, random))
    assert precision(search, of(clusters, 2)) > 0.9
    assert probability(search, "1/51") < 0.2, (
        "the detector is wrong about this whole group"
    )
    assert Search(clusters, prior={"7/350": 0.9}).ranking().ids[0] == "7/350"


def test_viewers_are_pooled_each_on_their_own_terms(clusters):
    targets, pooled, alone = of(clusters, 3), [], []
    for seed in range(10):
        random, together = np.random.default_rng(seed), Search(clusters)
        for viewer, offset in enumerate([0, 1, -1]):
            shown = list(random.choice(clusters.ids, 250, replace=False))
            values = scores([item in targets for item in shown], random) + offset
            single = Search(clusters)
            single.add_scores(shown, values)
            together.add_scores(shown, values, viewer)
            alone.append(precision(single, targets))
        pooled.append(precision(together, targets))
    assert np.mean(pooled) > np.mean(alone) + 0.15


def test_a_seed_fixes_the_blocks(clusters):
    first, second, other = (
        loop(Search(clusters, seed), set(), 2) for seed in (1, 1, 2)
    )
    assert first == second != other


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 2, 7, 30])
def test_tiny_collections(tmp_path, size, method):
    search = Search(clustered_collection(tmp_path, [size]), method=method)
    ids = search.next_block(100)
    assert sorted(ids) == sorted(search.collection.ids)
    search.add_scores(ids, [np.inf, *[-1] * (size - 1)])
    assert method != "posterior" or search.ranking().ids[0] == ids[0]
    assert np.isfinite(search.ranking().probabilities).all()
    for item in ids:
        search.add_verdict(item, False)
    assert search.next_block() == [] and search.finished


def test_bad_input_changes_nothing(clusters):
    search = Search(clusters)
    before = search.ranking().ids
    with pytest.raises(InputError, match="no item 'cat', 'dog'"):
        search.add_scores(["0/0", "cat", "dog"], [9, 1, 1])
    with pytest.raises(InputError, match="one for each"):
        search.add_scores(["0/0"], [9, 1])
    for verdict in "no", np.nan:
        with pytest.raises(InputError, match="True, False or None"):
            search.add_verdict("0/0", verdict)
    assert search.ranking().ids == before
    with pytest.raises(InputError, match="from 0 to 1"):
        Search(clusters, prior={"0/0": 85})
    with pytest.raises(InputError, match="posterior, tag"):
        Search(clusters, method="best")
