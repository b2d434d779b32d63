"""Concepts from ten examples each: single modalities, fused, and the random field. About 1 min."""

import numpy as np
from common import print_header, print_row
from searching import open_set
from sklearn.metrics import average_precision_score

from c3vision.retrieval.fusion import Examples, fuse, svm_margins
from c3vision.retrieval.modalities import describe_items
from c3vision.retrieval.random_field import couple

N_EXAMPLES = 10


def compare(name):
    collection, categories = open_set(name)
    random, names = np.random.default_rng(0), np.unique(categories)
    labels = {
        one: dict.fromkeys(
            collection.ids_at(
                random.choice(np.flatnonzero(categories == one), N_EXAMPLES, False)
            ),
            True,
        )
        for one in names
    }
    examples, described = Examples.of(collection, labels), describe_items(collection)
    margins = svm_margins(described, examples)
    outputs = dict(zip(described, margins, strict=True))
    for label, chosen in ("without the embedding", margins[1:]), ("of all", margins):
        outputs[f"fusion {label}"] = fused = fuse(chosen, examples, collection)
        outputs[f"random field {label}"] = couple(fused, examples.rows, examples.shows)
    rest = np.setdiff1d(np.arange(len(collection)), examples.rows)
    truth = categories[rest, None] == names
    return {
        label: average_precision_score(truth, output[rest])
        for label, output in outputs.items()
    }


if __name__ == "__main__":
    sets = ["caltech62", "ucmerced"]
    results = list(map(compare, sets))
    print_header("mean AP on the other images", *sets)
    for label in results[0]:
        print_row(label, *(result[label] for result in results))
