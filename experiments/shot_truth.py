"""Scoring shot boundaries against the model-labelled ones of the video clips."""

from common import data_folder

from c3vision.utils.tables import read_table

# In seconds: two frames for a cut, and what the labels of gradual ends are good to.
TOLERANCES = {"cut": 0.09, "fade": 0.2, "dissolve": 0.2}


def clips():
    """Yield each clip with the spans in which a boundary counts as found."""
    for path in sorted(data_folder("video").iterdir()):
        if path.suffix in (".mp4", ".webm"):
            labels, spans = path.with_suffix(".boundaries.csv"), []
            if labels.exists():
                table = read_table(labels, ["type", "first_s", "last_s"])
                rows = zip(
                    table.texts("type"),
                    table.numbers("first_s"),
                    table.numbers("last_s"),
                    strict=True,
                )
                spans = [
                    (a - TOLERANCES[k], b + TOLERANCES[k])
                    for k, a, b in rows
                    if k in TOLERANCES
                ]
            yield path, spans


def compare(times, spans):
    """Give the number of hits, the false boundaries and the missed spans."""
    missed, false = list(spans), []
    for time in times:
        if hit := next((span for span in missed if span[0] <= time <= span[1]), None):
            missed.remove(hit)
        else:
            false.append(time)
    return len(spans) - len(missed), false, missed


def f1(hits, n_false, n_missed):
    return 2 * hits / (2 * hits + n_false + n_missed)
