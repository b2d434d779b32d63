"""What the experiments share."""

import os
import subprocess
import sys
from pathlib import Path

DATA = Path(os.environ.get("C3VISION_DATA", Path(__file__).parents[2] / "shared/data"))
RESULTS = Path(__file__).parent / "results"
C3VISION = [sys.executable, "-m", "c3vision"]


def data_folder(name):
    if not (DATA / name).exists():
        sys.exit(
            f"There is no {DATA / name}. Set C3VISION_DATA; see docs/measurements.md."
        )
    return DATA / name


def result_path(name):
    RESULTS.mkdir(exist_ok=True)
    return RESULTS / name


def c3vision_command(*arguments):
    return subprocess.run(
        [*C3VISION, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def print_row(*cells):
    """Print a row of a Markdown table."""
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
