"""Searching what is said in shots: for the very words, or for their meaning."""

from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from c3vision.collection.store import Collection
from c3vision.collection.video.words import STOP_WORDS, split_words, stem
from c3vision.utils.arrays import Floats, Ints, unit
from c3vision.utils.errors import InputError, check_choice

MODES = ("combined", "exact", "lsa")
MOST_WORDS = 200
_N_RELATED, _LEAST_RELATION = 8, 0.3
# Terms are stored most common first, and rare ones relate to others only by chance.
_COMMON_TERMS = 20_000


@dataclass(frozen=True)
class Found:
    """Each item's score from 0 to 1, words close to the query's, and those never said."""

    scores: Floats
    related: list[str]
    unknown: list[str]


class TextIndex:
    """The words of a collection's shots. A shot gets half of its score from its story."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._stories: Ints = collection.array("stories")
        self._terms: Floats = collection.array("lsa-terms")
        self._shots: Floats = collection.array("lsa-shots")
        self._told: Floats = collection.array("lsa-stories")

    @property
    def is_empty(self) -> bool:
        """Whether nothing is said in any shot."""
        return self._terms is None or not len(self._terms)

    def search(self, text: str, mode: str) -> Found:
        """Score all shots. The text is only ever words, whatever signs it holds."""
        check_choice("text search", mode, MODES)
        if not self._collection.has_shots:
            raise InputError(
                f"{self._collection.path} has no videos, and so no words. Find by "
                "--image, --like or --concept."
            )
        if self.is_empty:
            raise InputError(
                f"{self._collection.path} has no transcripts. Put NAME.srt or NAME.vtt "
                "beside each video, and run `c3vision index` again."
            )
        typed = list(dict.fromkeys(split_words(text)))
        if len(typed) > MOST_WORDS:
            raise InputError(
                f"A query can have {MOST_WORDS} different words. Shorten it."
            )
        telling = [word for word in typed if word not in STOP_WORDS]
        with closing(self._collection.connect_unchanged()) as database:
            query = "SELECT number FROM terms WHERE stem = ?"
            rows = [
                database.execute(query, [root]).fetchone() for root in stem(telling)
            ]
            numbers = [row[0] for row in rows if row]
            meaning = unit(self._terms[numbers].sum(axis=0))
            query = "SELECT word FROM terms WHERE number = ?"
            related = [
                database.execute(query, [at]).fetchone()[0]
                for at in self._near(meaning, numbers)
            ]
        scores = [] if mode == "lsa" else [self._exact(telling or typed)]
        scores += [] if mode == "exact" else [self._latent(meaning)]
        unknown = [word for word, row in zip(telling, rows, strict=True) if not row]
        return Found(np.mean(scores, axis=0), related, unknown)

    def like(self, rows: Ints) -> Floats | None:
        """Score all shots by the words of some; None if those and their stories have none."""
        if self.is_empty:
            return None
        meaning = (self._shots[rows] + 0.5 * self._told[self._stories[rows]]).sum(
            axis=0
        )
        return self._latent(unit(meaning)) if meaning.any() else None

    def _exact(self, words: list[str]) -> Floats:
        scores = np.zeros(len(self._stories), np.float32)
        if not words:
            return scores
        with closing(self._collection.connect_unchanged()) as database:
            # Each is a run of letters or digits, so within quotes it can only be a word.
            hits = database.execute(
                "SELECT rowid, -bm25(spoken) FROM spoken WHERE spoken MATCH ?",
                [" OR ".join(f'"{word}"' for word in words)],
            )
            found = np.fromiter(hits, [("row", int), ("score", float)])
        scores[found["row"]] = found["score"] / (found["score"].max(initial=0) or 1)
        best = best_in_stories(scores, self._stories)
        return np.asarray((scores + best[self._stories]) / 2)

    def _latent(self, meaning: Floats) -> Floats:
        own, told = (
            (vectors @ meaning).clip(0, 1) for vectors in (self._shots, self._told)
        )
        scores = (own + told[self._stories]) / 2
        return np.where(scores < 1e-4, 0, scores)

    def _near(self, meaning: Floats, numbers: list[int]) -> list[int]:
        closeness = self._common_terms @ meaning
        order = np.argsort(-closeness)[: _N_RELATED + len(numbers)].tolist()
        return [
            at for at in order if at not in numbers and closeness[at] > _LEAST_RELATION
        ][:_N_RELATED]

    @cached_property
    def _common_terms(self) -> Floats:
        return unit(self._terms[:_COMMON_TERMS])


def best_in_stories(scores: Floats, stories: Ints) -> Floats:
    """Give each story the score of its best shot."""
    return np.maximum.reduceat(scores, np.flatnonzero(np.diff(stories, prepend=-1)))
