"""The time of a query over 100,000 generated shots, beside scikit-learn's LSA. About 2 min.

Words follow Zipf's law, with a topic for each story. No video is decoded.
"""

import shutil
import time

import numpy as np
from common import measured_command, print_header, print_row, result_path

import c3vision
from c3vision.collection.building import Contents, building, publish
from c3vision.collection.items import PART
from c3vision.collection.video.text import index_text
from c3vision.retrieval.concepts import Concepts

SHOTS_PER_VIDEO, SHOTS_PER_STORY, N_WORDS, N_TOPICS = 500, 10, 30_000, 300


def generate(folder, n_shots=100_000):
    random, rows = np.random.default_rng(0), np.arange(n_shots)
    zipf = 1 / np.arange(50, N_WORDS + 50)
    topics = random.integers(N_TOPICS, size=n_shots // SHOTS_PER_STORY).repeat(
        SHOTS_PER_STORY
    )
    general = random.choice(N_WORDS, (n_shots, 8), p=zipf / zipf.sum())
    topical = random.integers(N_WORDS, size=(N_TOPICS, 40))[
        topics[:, None], random.integers(40, size=(n_shots, 5))
    ]
    texts = [
        " ".join(["the", *(f"w{n}" for n in said)])
        for said in np.hstack([general, topical])
    ]
    features = (
        random.normal(size=(N_TOPICS, 384))[topics] + random.normal(size=(n_shots, 384))
    ).astype("f4")
    parts = np.zeros(n_shots, PART)
    parts["file"], parts["start"] = np.divmod(rows, SHOTS_PER_VIDEO)
    parts["end"] = parts["start"] + 1
    ids = [
        f"{file}.mp4#{at:.3f}-{at + 1:.3f}s"
        for file, at in parts[["file", "start"]].tolist()
    ]
    with building(folder) as database, database:
        database.executemany(
            "INSERT INTO transcripts VALUES (?, '', ?)", zip(ids, texts, strict=True)
        )
        arrays = index_text(database, ids, parts, features)
        files = [f"{at}.mp4" for at in range(n_shots // SHOTS_PER_VIDEO)]
        publish(
            database,
            folder,
            Contents([(item, None) for item in ids], features, files, parts, arrays),
        )
        database.set_properties(roots=[], kind="pictures")
    collection = c3vision.Collection.open(folder)
    Concepts(list(map(str, range(29))), random.random((n_shots, 29), "f4")).save(
        collection
    )
    return collection, texts


def fit_peer(texts):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(), TruncatedSVD(100, random_state=0))
    return model, model.fit_transform(texts)


def peer(texts):
    from sklearn.metrics.pairwise import cosine_similarity

    model, vectors = fit_peer(texts)
    return lambda text: np.argsort(
        -cosine_similarity(model.transform([text]), vectors)[0]
    )


def main():
    shutil.rmtree(folder := result_path("shots"), ignore_errors=True)
    collection, texts = generate(folder)
    finder, random = c3vision.Finder(collection), np.random.default_rng(1)
    queries = [
        " ".join(random.choice(texts[at].split(), 4))
        for at in random.integers(len(texts), size=50)
    ]

    def ask(**parts):
        matches = finder.query(**parts)
        return matches.ids, matches.stories(40)

    ways = {
        mode: lambda text, mode=mode: ask(text=text, mode=mode)
        for mode in ("exact", "lsa", "combined")
    }
    ways["find similar"] = lambda text: ask(like=collection.ids[len(text)])
    ways["scikit-learn's LSA"] = peer(texts)
    print_header("query", "median", "worst")
    for name, way in ways.items():
        way(queries[0])
        delays = []
        for text in queries:
            began = time.perf_counter()
            way(text)
            delays.append(1000 * (time.perf_counter() - began))
        print_row(name, f"{np.median(delays):.0f} ms", f"{max(delays):.0f} ms")
    print_row(
        "`c3vision find`, whole process", *measured_command("find", folder, queries[0])
    )


if __name__ == "__main__":
    main()
