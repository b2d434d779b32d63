"""What the experiments share."""

import os
import subprocess
import sys
import time
from contextlib import suppress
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


def best_time(work, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def measure(command):
    """Run a program, and give its seconds and its peak memory in bytes."""
    import psutil  # The peers of speed.py run without it.

    began, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - began, peak


def measured_command(*arguments):
    seconds, peak = measure([*C3VISION, *arguments])
    return f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"


def print_row(*cells):
    """Print a row of a Markdown table."""
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
