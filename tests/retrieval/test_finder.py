import numpy as np
import pytest
from clips import write_news
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score
from support import clustered_collection, read_csv, refusal, run

import c3vision
from c3vision.retrieval.random_field import couple
from c3vision.triage.verdicts import VerdictLog


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    collection = c3vision.index(write_news(folder), folder / "c")
    assert len(collection) == 24
    return collection


def test_stories_follow_the_topics(news):
    assert np.flatnonzero(np.diff(news.array("stories"))).tolist() == [7, 15]


def test_words_are_found_exactly_and_by_meaning(news):
    finder = c3vision.Finder(news)
    exact = finder.query("the Zeppelin", mode="exact")
    assert exact.rows[0] == 12
    assert set(exact.rows) == set(range(8, 16))  # Its story shares in its score.
    matches = finder.query("anchors xyzzy", mode="lsa")
    assert set(matches.rows[:8]) == set(range(8))
    assert matches.unknown == ["xyzzy"]
    assert matches.stories(1)[0].rows.tolist() == list(range(8))
    assert finder.query("zeppelin").related == ["co"]
    assert not finder.query("xyzzy").ids


@given(
    st.text("\"*():^-+ {}'\\\0é")
    | st.sampled_from(["AND", "NEAR(", "NOT", "text:", "OR OR"])
)
def test_whatever_is_typed_is_text(news, noise):
    assert (
        c3vision.Finder(news).query(f"{noise} zeppelin {noise}", mode="exact").rows[0]
        == 12
    )


def test_examples(news, tmp_path):
    finder = c3vision.Finder(news)
    news.picture(news.ids[20], 150).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(
        tmp_path / "a.png"
    )
    assert 20 in finder.query(images=tmp_path / "a.png").rows[:2]
    assert np.isin(finder.query(like=news.ids[3]).rows[:8], range(8)).sum() >= 7


def test_the_command_and_a_query_as_the_prior(news, tmp_path):
    printed = run("find", news.path, "zeppelin", "blimp", "--out", tmp_path / "a.csv")
    assert "Never said: blimp." in printed
    first = read_csv(tmp_path / "a.csv")[0]
    assert (first["start_timecode"], first["end"]) == ("00:00:12.000", "13.0")
    assert first["transcript"].endswith("zeppelins & co")
    run("rank", news.path, "--query", "zeppelin", "--out", tmp_path / "r.csv")
    assert read_csv(tmp_path / "r.csv")[0]["item"] == news.ids[12]
    assert "Nothing like" in refusal(
        "rank", news.path, "--query", "xyzzy", "--out", tmp_path / "s.csv"
    )


@pytest.mark.parametrize("combine", ["score", "rank"])
def test_filling_out(news, combine):
    finder, ids = c3vision.Finder(news), news.ids
    filled = finder.fill([ids[8], ids[11]], [ids[12]], size=9, combine=combine)
    assert filled[:2] == [ids[8], ids[11]]
    assert set(filled[2:5]) == {ids[7], ids[9], ids[10]}
    assert len(set(filled)) == 9
    assert ids[12] not in filled
    unbracketed = finder.fill([ids[8], ids[11]], size=5, combine=combine, bracket=False)
    assert np.isin(news.rows(unbracketed), range(8, 16)).sum() >= 4


def test_a_trec_run(news, tmp_path):
    log = VerdictLog(news.path)
    log.decide([news.ids[12]], True)
    log.close()
    run(
        "export",
        news.path,
        "--fill",
        10,
        "--topic",
        "0149",
        "--out",
        tmp_path / "a.trec",
    )
    lines = [line.split() for line in (tmp_path / "a.trec").read_text().splitlines()]
    assert lines[0] == [
        "0149",
        "Q0",
        "evening%20news.mp4#12.000-13.000s",
        "1",
        "10",
        "c3vision",
    ]
    assert [int(line[4]) for line in lines] == list(range(10, 0, -1))


def test_a_concept_that_can_only_be_heard(news):
    labels = {item: bool(at % 2) for at, item in enumerate(news.ids[:14])}
    concepts = c3vision.learn_concepts(news, {"whistle": labels})
    assert roc_auc_score(np.arange(14, 24) % 2, concepts.column("Whistle")[14:]) == 1
    (news.path / "concepts.npz").unlink()


def test_concepts_of_images_from_labels_and_verdicts(chips, tmp_path):
    collection = c3vision.index(chips, tmp_path / "c")
    rows = [
        f"{item},{name}"
        for name in ("boats", "tanks", "coast")
        for item in collection.in_folders([name])[:3]
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["Item,Concept", *rows]))
    run("concepts", collection.path, "--labels", tmp_path / "labels.csv", "--field")
    log = VerdictLog(collection.path)
    log.decide(collection.in_folders(["airplanes"])[:1], True)
    assert "too little to learn 'planes'" in refusal(
        "concepts", collection.path, "--name", "planes"
    )
    log.decide(collection.in_folders(["airplanes"])[:3], True)
    log.close()
    run(
        "concepts",
        collection.path,
        "--name",
        "planes",
        "--out",
        tmp_path / "vectors.csv",
    )
    assert list(read_csv(tmp_path / "vectors.csv")[0]) == [
        "item",
        "boats",
        "tanks",
        "coast",
        "planes",
    ]
    for concept, folder in ("tanks", "tanks/"), ("planes", "airplanes/"):
        scores = c3vision.Finder(collection).query(concept=concept).scores
        assert (
            average_precision_score(np.char.startswith(collection.ids, folder), scores)
            > 0.9
        )


def test_the_field_lets_a_clear_concept_help_a_related_one():
    random = np.random.default_rng(0)
    boat = random.random(2000) < 0.3
    shows = np.column_stack([boat, boat ^ (random.random(2000) < 0.05)]).astype(float)
    log_odds = (shows - 0.5) * [0.5, 9] + random.normal(0, [0.7, 3], shows.shape)
    revised = couple(log_odds, np.arange(500), shows[:500])
    assert (
        roc_auc_score(boat[500:], revised[500:, 0])
        > roc_auc_score(boat[500:], log_odds[500:, 0]) + 0.15
    )


def test_concepts_from_a_table_with_more_examples_than_an_svm_takes(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("c3vision.retrieval.fusion._MOST_PER_CLASS", 20)
    collection = clustered_collection(tmp_path, [100] * 4)
    rows = (f"{item},kind {item[0]}" for item in collection.ids[::2])
    (tmp_path / "labels.csv").write_text("\n".join(["item,concept", *rows]))
    learnt = c3vision.learn_concepts(collection.path, tmp_path / "labels.csv")
    assert (
        learnt.probabilities[1::2].argmax(axis=1).tolist()
        == np.arange(4).repeat(50).tolist()
    )
