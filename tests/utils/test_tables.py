import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from c3vision.utils.errors import InputError
from c3vision.utils.tables import read_table, write_table


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv", ["item", "score"])


@pytest.mark.parametrize(
    "text",
    [
        "item,score\né.jpg,1.5\nb,-0.25\n",
        "\ufeffItem, SCORE \r\né.jpg, 1.5\r\n\r\n,\r\nb, -0.25",
        "sep=;\nscore;item;\n1,5;é.jpg;\n-0,25;b;\n",
        "Sitting 3, Tuesday\n\nitem\tscore\tnote\né.jpg\t1,5\nb\t\N{MINUS SIGN}0,25\n",
        '"item","score"\n"é.jpg","1,5"\nitem,score\n"b","-2,5E-1"\n',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    table = read(tmp_path, text)
    assert table.texts("item") == ["é.jpg", "b"]
    assert table.numbers("score") == [1.5, -0.25]


def test_empty_cells_and_thousands(tmp_path):
    first, second, third = read(
        tmp_path, 'item,score\na,"1,234.5"\nb,n/a\nc\n'
    ).numbers("score")
    assert first == 1234.5
    assert math.isnan(second) and math.isnan(third)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('item,score\na,"1,234"\n', "line 2: the comma"),
        ("item,score\na,1\nb,high\n", "line 3: score 'high' is not a number"),
        ("item,score\na,1,5\n", "line 2 has more cells"),
        ("name,value\na,1\n", "no header row with the columns item, score"),
        ("item,score,Score\na,1,2\n", "two columns named score"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text).numbers("score")


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(tmp_path, "item,score\né,1\n", "cp1252")


@given(st.text("=+-@'a,;\" é", min_size=1).map(lambda stem: f"{stem}.jpg"))
def test_text_reads_back_and_is_never_a_formula(tmp_path_factory, item):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ["item", "score"], [[item, -1.0]])
    table = read_table(path, ["item", "score"])
    assert table.texts("item") == [item]
    assert table.columns["item"][0][0] not in "=+-@"
    assert table.numbers("score") == [-1.0]
