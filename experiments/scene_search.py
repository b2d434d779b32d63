"""How much less of NWPU's scenes a simulated analyst reviews, to find 80% of the objects.

Five examples, then 1000 showings with simulated scores at AUC 0.80. A chip is a target
if it holds an object's centre. The area is that of the union of the chips reviewed.
"""

import re
import shutil
import sys

import numpy as np
from common import data_folder, print_header, print_row, result_path
from searching import gaussian_scores

import c3vision

CLASSES = {
    1: "airplanes",
    2: "ships",
    3: "tanks",
    4: "baseball diamonds",
    10: "vehicles",
}
CHIP, N_SHOWN, RECALL = 160, 1000, 0.8
N_SEEDS = int(sys.argv[1]) if len(sys.argv) > 1 else 8
# An assumed second for each chip's area, and 5 Hz with 5 s between blocks.
SECONDS_PER_CHIP, FLASHING_SECONDS = 1.0, N_SHOWN / 5 + N_SHOWN / 100 * 5


def read_objects(collection):
    """Give rows of scene number, xmin, ymin, xmax, ymax and class."""
    truth = data_folder("nwpu") / "ground_truth"
    return np.array(
        [
            [number, *map(int, re.findall(r"\d+", line))]
            for number, name in enumerate(collection.files)
            for line in (truth / name).with_suffix(".txt").read_text().splitlines()
            if line.strip()
        ]
    )


def holds(collection, objects):
    """Say, for each chip and object, whether the chip holds its centre."""
    parts, centres = collection.parts, (objects[:, 1:3] + objects[:, 3:5]) / 2
    offsets = centres - parts["box"][:, None, :2]
    inside = ((offsets >= 0) & (offsets < CHIP)).all(axis=2)
    return inside & (parts["file"][:, None] == objects[:, 0])


def area_reviewed(search, held):
    collection, order = search.collection, search.ranked_rows()[0]
    firsts = np.where(held.any(axis=0), held[order].argmax(axis=0), len(order))
    enough = np.sort(firsts)[int(np.ceil(RECALL * len(firsts))) - 1]
    scenes = collection.scenes.values()
    seen = [np.zeros((scene.height, scene.width), bool) for scene in scenes]
    for part in collection.parts[order[: enough + 1]]:
        x, y, width, height = part["box"]
        seen[part["file"]][y : y + height, x : x + width] = True
    return sum(map(np.count_nonzero, seen))


def searched(collection, held, examples, seed, method, auc):
    """Give the area to review after a search, and the share of targets that it showed."""
    search = c3vision.Search(collection, seed, method=method)
    for row in examples:
        search.add_verdict(collection.ids[row], True)
    random, hits = np.random.default_rng(seed), []
    for _ in range(N_SHOWN // 100 if auc else 0):
        ids = search.next_block(100)
        hits.append(held[collection.rows(ids)].any(axis=1))
        search.add_scores(ids, gaussian_scores(auc, claimed=0.8)(hits[-1], random))
    return area_reviewed(search, held), np.mean(hits or 0)


def compare(collection, objects, examples, seed):
    """Give the areas of vision alone, A, C and C with a blind viewer, and C's prevalence."""
    ways = ("posterior", None), ("resort", 0.8), ("posterior", 0.8), ("posterior", 0.5)
    held = holds(collection, objects)
    areas, shares = zip(
        *(searched(collection, held, examples, seed, *way) for way in ways), strict=True
    )
    return *areas, shares[2]


def detect_from(grid, examples):
    table, out = result_path("examples.csv"), result_path("nwpu-detected")
    rows = [",".join(map(str, [grid.files[n], *box])) for n, *box, _ in examples]
    table.write_text("\n".join(["scene,xmin,ymin,xmax,ymax", *rows]))
    shutil.rmtree(out, ignore_errors=True)
    return c3vision.detect(grid, out, examples=table)


def without_examples(grid, everything, raster):
    shutil.rmtree(out := result_path("nwpu-detected"), ignore_errors=True)
    detected = c3vision.detect(grid, out)
    print_header(
        "no examples", "what stands out", "that and EEG", "EEG on regular chips"
    )
    for kind, name in CLASSES.items():
        objects = everything[everything[:, 5] == kind]
        vision, both, eeg = (
            np.mean(
                [
                    searched(one, holds(one, objects), [], seed, "posterior", auc)[0]
                    for seed in range(N_SEEDS)
                ]
            )
            for one, auc in [(detected, None), (detected, 0.8), (grid, 0.8)]
        )
        print_row(name, *(f"{raster / area:.1f}" for area in (vision, both, eeg)))


def main():
    grid = c3vision.index(
        data_folder("nwpu") / "images", result_path("nwpu"), chip=CHIP
    )
    everything = read_objects(grid)
    raster = RECALL * sum(scene.width * scene.height for scene in grid.scenes.values())
    print(
        f"A raster scan takes {raster / CHIP**2 * SECONDS_PER_CHIP / 60:.0f} minutes."
    )
    for chips in "regular chips", "after `detect`":
        print_header(
            chips,
            "vision alone",
            "A",
            "C",
            "C, blind viewer",
            "targets in C's blocks",
            "minutes: vision alone",
            "C, with flashing",
        )
        for kind, name in CLASSES.items():
            objects, results = everything[everything[:, 5] == kind], []
            for seed in range(N_SEEDS):
                random = np.random.default_rng(seed)
                if chips == "regular chips":
                    targets = np.flatnonzero(holds(grid, objects).any(axis=1))
                    results.append(
                        compare(grid, objects, random.choice(targets, 5, False), seed)
                    )
                else:
                    detected = detect_from(grid, random.choice(objects, 5, False))
                    results.append(compare(detected, objects, [], seed))
            *areas, prevalence = np.mean(results, axis=0)
            seconds = np.array(areas) / CHIP**2 * SECONDS_PER_CHIP
            print_row(
                name,
                *(f"{raster / area:.1f}" for area in areas),
                f"{prevalence:.0%}",
                f"{seconds[0] / 60:.1f}",
                f"{(seconds[2] + FLASHING_SECONDS) / 60:.1f}",
            )
    without_examples(grid, everything, raster)


if __name__ == "__main__":
    main()
