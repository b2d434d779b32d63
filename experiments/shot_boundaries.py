"""Shot boundaries: accuracy and speed beside PySceneDetect, and memory over an hour. About 5 min.

Run it with `uv run --with scenedetect`. The clips' boundaries are model-labelled.
"""

import sys
import time
from collections import Counter
from itertools import pairwise

import av
import numpy as np
import scenedetect
from common import (
    C3VISION,
    measure,
    print_header,
    print_row,
    result_path,
)
from shot_truth import clips, compare, f1
from speed_inputs import write_looped

import c3vision

RATE, SIZE = 24, (480, 208)


def ours(detector):
    return lambda path: [shot.start for shot in c3vision.find_shots(path, detector)[1:]]


def theirs(detector):
    return lambda path: [
        start.seconds for start, _ in scenedetect.detect(str(path), detector())[1:]
    ]


METHODS = {
    "network (the default)": ours("network"),
    "knn (the paper's)": ours("knn"),
    "PySceneDetect, content": theirs(scenedetect.ContentDetector),
    "PySceneDetect, adaptive": theirs(scenedetect.AdaptiveDetector),
}


def steady_shots():
    """Yield the frames of the real shots, away from their labelled transitions."""
    for path, spans in clips():
        with av.open(path) as container:
            frames = [
                (f.time, f.to_ndarray(width=SIZE[0], height=SIZE[1], format="rgb24"))
                for f in container.decode(video=0)
            ]
        for (_, start), (end, _) in pairwise(spans):
            if len(shot := [pixels for at, pixels in frames if start < at < end]) > 40:
                yield np.array(shot[:90])


def write_reedit(path):
    """Join real shots anew, by cuts and by dissolves of 6 to 30 frames; give the spans by kind."""
    random = np.random.default_rng(0)
    shots = list(steady_shots())
    spans = {"cut": [], "dissolve": []}
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, width=SIZE[0], height=SIZE[1])
        tail = []
        count = 0
        order = np.concatenate([random.permutation(len(shots)) for _ in range(5)])
        for number in order[np.diff(order, prepend=-1) != 0]:
            shot = shots[number].astype(float)
            if count:
                spans["dissolve" if len(tail) else "cut"].append(
                    ((count - 2) / RATE, (count + len(tail) + 2) / RATE)
                )
            for at, old in enumerate(tail):
                shot[at] = old + (shot[at] - old) * (at + 1) / (len(tail) + 1)
            overlap = min(
                random.integers(6, 31), len(shot) - len(tail) - 10
            ) * random.integers(2)
            shot, tail = np.split(shot, [len(shot) - overlap * (overlap >= 6)])
            for pixels in shot:
                container.mux(
                    stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8)))
                )
            count += len(shot)
        container.mux(stream.encode())
    return spans


def main():
    reedit = result_path("reedit.mp4")
    kinds = write_reedit(reedit)
    print_header(
        "detector",
        "F1",
        "found",
        "false",
        "missed",
        "seconds",
        *(f"re-edit: {kind}s" for kind in kinds),
        "false",
    )
    for name, method in METHODS.items():
        totals = Counter()
        for path, spans in clips():
            times = []
            for _ in range(3):
                began, found = time.perf_counter(), method(path)
                times.append(time.perf_counter() - began)
            hits, false, missed = compare(found, spans)
            totals.update(
                hits=hits, false=len(false), missed=len(missed), seconds=min(times)
            )
        found = method(reedit)
        counts = [totals[key] for key in ("hits", "false", "missed")]
        recalls = [
            f"{compare(found, spans)[0]} of {len(spans)}" for spans in kinds.values()
        ]
        n_false = len(compare(found, kinds["cut"] + kinds["dissolve"])[1])
        print_row(
            name, f1(*counts), *counts, f"{totals['seconds']:.2f}", *recalls, n_false
        )

    write_looped(reedit, hour := result_path("hour.mp4"), 3600)
    print_header(
        "whole process", "c3vision", "memory", "PySceneDetect, content", "times faster"
    )
    for path in [path for path, _ in clips()] + [reedit, hour]:
        seconds, peak = measure(
            [*C3VISION, "shots", path, "--out", result_path("shots.csv"), "--overwrite"]
        )
        peer, _ = measure(
            [sys.executable, "-m", "scenedetect", "-q", "-i", path, "detect-content"]
        )
        print_row(
            path.name,
            f"{seconds:.2f} s",
            f"{peak / 1e6:.0f} MB",
            f"{peer:.2f} s",
            f"{peer / seconds:.1f}",
        )


if __name__ == "__main__":
    main()
