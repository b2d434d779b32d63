import pytest
from support import column, read_csv, refusal, run


def scores_table(path, first):
    rows = [
        f"{at // 50}\\{at};{'2,5' if at // 50 == 3 else '-0,75'}"
        for at in range(first, 2000, 20)
    ]
    path.write_text("\n".join(["Item;Score", *rows, "0/1;"]))
    return path


@pytest.mark.parametrize("method", ["posterior", "tag"])
def test_rank_pools_tables_and_takes_verdicts(clusters, tmp_path, method):
    (tmp_path / "v.csv").write_text("item,label\n3/160,no\n3/161,YES\n3/162,")
    tables = [
        part
        for first in range(6)
        for part in ("--scores", scores_table(tmp_path / f"{first}.csv", first))
    ]
    log = run(
        "rank",
        clusters.path,
        *tables,
        "--verdicts",
        tmp_path / "v.csv",
        "--method",
        method,
        "--out",
        tmp_path / "r.csv",
    )
    rows = read_csv(tmp_path / "r.csv")
    assert "Found: 49 likely targets" in log
    assert list(column(rows, "rank")) == list(range(1, 2001))
    assert (rows[0]["item"], rows[-1]["item"]) == ("3/161", "3/160")
    assert {row["item"].split("/")[0] for row in rows[:45]} == {"3"}


def test_rank_refusals(clusters, tmp_path):
    table = tmp_path / "s.csv"
    rank = ["rank", clusters.path, "--out", tmp_path / "r.csv", "--scores", table]
    assert "s.csv" in refusal(*rank)
    table.write_text("item,score\n0/0,1\ncat.jpg,2")
    assert "no item 'cat.jpg'" in refusal(*rank)
    assert "given twice" in refusal(*rank, "--scores", table)
    assert "is an input" in refusal(*rank, "--out", table, "--overwrite")
    assert "part of a session or collection" in refusal(
        *rank, "--out", clusters.path / "collection.sqlite", "--overwrite"
    )
    table.write_text(
        "item,score\n"
        + "\n".join(f"{item},0.{at}" for at, item in enumerate(clusters.ids[:60]))
    )
    assert "as probabilities do" in refusal(*rank)
    table.write_text("item,label\n0/0,1\n0/0,0")
    assert "line 3 contradicts" in refusal(*rank[:-2], "--verdicts", table)
    assert not (tmp_path / "r.csv").exists()
