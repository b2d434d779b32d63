"""The demo from installs outside the checkout, and its replay. About 8 min.

It needs uv and git. One install is from a built wheel and searches ucmerced for
harbours; the other is from a git URL and draws its own images. The viewer is simulated.
"""

import os
import secrets
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import data_folder, print_header, print_row
from sklearn.metrics import average_precision_score

from c3vision.utils.tables import read_table

PROJECT = Path(__file__).resolve().parents[1]


def check(title, requirement, target, folder, *options):
    def c3vision(*arguments):
        command = [
            "uv",
            "tool",
            "run",
            "--quiet",
            "--python",
            "3.11",
            "--compile-bytecode",
            "--from",
            requirement,
            "c3vision",
        ]
        subprocess.run(
            [*command, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )

    c3vision("--help")
    began = time.perf_counter()
    c3vision("demo", "--headless", "--out", target, *options)
    seconds = time.perf_counter() - began
    c3vision("replay", f"{target}/search", "--out", f"{target}/replay.csv")
    hits = [
        item.startswith(f"{target}/")
        for item in read_table(folder / target / "search/ranking.csv", ["item"]).texts(
            "item"
        )
    ]
    live, replayed = (
        read_table(folder / target / name, ["score"]).numbers("score")
        for name in ("search/scores.csv", "replay.csv")
    )
    precision = average_precision_score(hits, -np.arange(len(hits)))
    print_row(
        title,
        f"{seconds:.0f} s",
        len(hits),
        len(live),
        precision,
        f"{np.max(np.abs(np.subtract(live, replayed))):.0e}",
    )


if __name__ == "__main__":
    os.environ["C3VISION_LSL_SESSION"] = secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["uv", "build", "--quiet", "--wheel", "--out-dir", scratch, PROJECT],
            check=True,
        )
        (wheel,) = Path(scratch).glob("*.whl")
        print_header("demo", "time", "images", "shown", "AP", "replay against live")
        images = ["--images", data_folder("ucmerced").resolve(), "--target", "harbor"]
        check(
            "ucmerced harbours, from a wheel", wheel, "harbor", Path(scratch), *images
        )
        check(
            "drawn chips, from a git URL",
            f"git+{PROJECT.as_uri()}",
            "airplanes",
            Path(scratch),
        )
