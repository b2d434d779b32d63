"""The chapter's Caltech experiment (section 9.4, figure 9.7) for every method. 1 min.

One pass of 1000 images; scores simulated at AUC 0.80. Writes results/caltech.png.
"""

import numpy as np
from common import print_header, print_row, result_path
from matplotlib.figure import Figure
from searching import (
    CHAPTER_TARGETS,
    average_precision,
    gaussian_scores,
    one_pass,
    open_set,
)

from c3vision.ranking.search import METHODS

RECALLS = np.linspace(0.01, 1, 100)


def main():
    collection, categories = open_set("caltech62")

    def searches(names, method, n_seeds, n_shown=1000):
        is_target = np.isin(categories, names)
        for seed in range(n_seeds):
            random = np.random.default_rng([2027, is_target.argmax(), seed])
            yield (
                one_pass(
                    collection, is_target, n_shown, random, gaussian_scores(), method
                ),
                is_target,
            )

    def precisions(search, is_target):
        ranks = 1 + np.flatnonzero(is_target[collection.rows(search.ranking().ids)])
        n_found = np.arange(1, len(ranks) + 1)
        return np.interp(RECALLS, n_found / len(ranks), n_found / ranks)

    figure = Figure((12, 4), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    print_header(
        "method",
        *(names[0] for names in CHAPTER_TARGETS),
        "all 62",
        "all 62, 500 shown",
    )
    for method in METHODS:
        cells = []
        for panel, names in zip(panels, CHAPTER_TARGETS, strict=True):
            runs = list(searches(names, method, 12))
            cells.append(np.mean([average_precision(*run) for run in runs]))
            panel.plot(
                RECALLS,
                np.mean([precisions(*run) for run in runs], axis=0),
                label=method,
            )
            panel.set(
                title=" and ".join(names), xlabel="recall", ylim=(0, 1.02), xlim=(0, 1)
            )
        everything = [
            average_precision(*run)
            for name in np.unique(categories)
            for run in searches([name], method, 3)
        ]
        fewer = [
            average_precision(*run)
            for name in np.unique(categories)
            for run in searches([name], method, 3, 500)
        ]
        print_row(method, *cells, np.mean(everything), np.mean(fewer))
    panels[0].set(ylabel="precision")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.suptitle(
        "Caltech, 1000 of 3798 images shown; simulated scores at AUC 0.80; mean of "
        "12 runs"
    )
    figure.savefig(result_path("caltech.png"), dpi=100)


if __name__ == "__main__":
    main()
