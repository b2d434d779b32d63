"""Words and their stems, as SQLite's full-text index takes them."""

import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from functools import cache

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
# Short on purpose: longer lists take words such as "fire" and "bill" too.
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been but by can could d did do
    does for from had has have he her here him his how i if in into is it its just ll m me my no not
    of on or our re s she so some t than that the their them then there these they this to too
    us ve was we were what when where which who will with would you your""".split()  # noqa: SIM905
)


def split_words(text: str) -> list[str]:
    """List the words of a text, in lower case."""
    return "".join(map(_letter, unicodedata.normalize("NFC", text).lower())).split()


@cache
def _letter(character: str) -> str:
    # A regular expression would part words at their vowel signs, as in Hindi.
    return character if unicodedata.category(character)[0] in "LNM" else " "


def stem(words: Sequence[str]) -> list[str]:
    """Reduce each word by Porter's rules."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(
            f'CREATE VIRTUAL TABLE words USING fts5(word, tokenize="{TOKENIZER}")'
        )
        database.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        database.executemany(
            "INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(words)
        )
        stems = dict(database.execute("SELECT doc, term FROM stems"))
    return [stems.get(at, word) for at, word in enumerate(words)]
