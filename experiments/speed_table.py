"""Timing features beside their peers and limits, for speed.py."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from common import C3VISION, best_time, print_header, print_row

HERE = Path(__file__).parent
ENOUGH = 2


def seconds(work):
    """Take the best of several, unless once is long enough to be steady."""
    first = best_time(work, 1)
    return first if first > 2 else min(first, best_time(work, 2 if first > 0.1 else 20))


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode and "doctor" not in words:  # It finds no vsync under Xvfb.
        sys.exit(f"{words} failed:\n{done.stderr}")
    return done


def reported(*words):
    """Run a program that is told when it was started, and prints its own times."""

    def once():
        return json.loads(run(*words, time.time()).stdout.splitlines()[-1])

    began, times = time.perf_counter(), once()
    for _ in range(2 if time.perf_counter() - began < 3 else 0):
        times = {name: min(value, times[name]) for name, value in once().items()}
    return times


def import_seconds(*words):
    """Add up the time that a program takes to import other people's modules."""
    log = run(sys.executable, "-X", "importtime", *words).stderr
    own_times = re.findall(r"import time: +(\d+) \| +\d+ \| +(?!c3vision)\w", log)
    return sum(map(int, own_times)) / 1e6


def remove(path):
    if path and path.is_dir():
        shutil.rmtree(path)
    elif path:
        path.unlink(missing_ok=True)


class Table:
    """Gathers a row for each feature and way, with a cell for each size."""

    def __init__(self, peers_python):
        self._peers_python = peers_python
        self._rows = defaultdict(list)
        self._imports = {}

    def other(self, script, name, *arguments):
        """Time a peer or a limit: as a whole process, and its work alone."""
        apart = name.startswith(("pytorch", "scenedetect"))
        python = self._peers_python if apart else sys.executable
        return reported(python, HERE / script, name, *arguments)

    def time(
        self,
        feature,
        size,
        command=None,
        python=None,
        *,
        out=None,
        peer=None,
        limit=None,
    ):
        """Time a command's words and a function, which both may write ``out``.

        ``peer`` and ``limit`` are a title, a function of speed_peers.py or speed_limits.py,
        and its arguments.
        """

        def afresh(work):
            remove(out)
            return work()

        theirs = peer and (peer[0], self.other("speed_peers.py", *peer[1:]))
        limits = (
            {limit[0]: self.other("speed_limits.py", *limit[1:])["Python"]}
            if limit
            else {}
        )
        if command:
            if feature not in self._imports:
                measure = partial(import_seconds, *C3VISION[1:], *command)
                self._imports[feature] = min(afresh(measure) for _ in range(2))
            ours = seconds(partial(afresh, partial(run, *C3VISION, *command)))
            self.add(
                feature,
                "command",
                size,
                ours,
                theirs,
                limits | {"imports": self._imports[feature]},
            )
        if python:
            self.add(
                feature,
                "Python",
                size,
                seconds(partial(afresh, python)),
                theirs,
                limits,
            )

    def window(self, kind, size, folder, *actions):
        """Time opening a window, and then each action, as windows.py names them."""
        words = HERE / "windows.py", folder, *actions
        if (feature := f"open {kind}") not in self._imports:
            self._imports[feature] = import_seconds(*words[:2], time.time())
        for action, ours in reported(sys.executable, *words).items():
            limits = {"imports": self._imports[feature]} if action == "open" else {}
            self.add(
                f"{action} {kind}" if limits else f"{kind}: {action}",
                "window",
                size,
                ours,
                None,
                limits,
            )

    def add(self, feature, way, size, ours, theirs=None, limits=None):
        lead = theirs and theirs[1][way] / ours
        self._rows[feature, way].append(
            (size, ours, theirs and theirs[0], lead, limits or {})
        )

    def flush(self):
        """Print the rows so far. Limits are given where a peer is missing or too close."""
        for (feature, way), cells in self._rows.items():
            sizes, times, peers, leads, limits = zip(*cells, strict=True)
            beside = bound = ""
            if any(leads):
                beside = (
                    f"{peers[0]}: {'; '.join(f'{lead:.1f}' for lead in leads if lead)}"
                )
            if min(filter(None, leads), default=0) < ENOUGH:
                bound = ", ".join(
                    f"{name} "
                    + "; ".join(
                        f"{min(one[name] / ours, 1):.0%}"
                        for one, ours in zip(limits, times, strict=True)
                    )
                    for name in limits[0]
                )
            numbers = "; ".join(size.partition(" ")[0] for size in sizes)
            inputs = f"{numbers} {sizes[0].partition(' ')[2]}".strip()
            print_row(
                feature,
                way,
                inputs,
                "; ".join(
                    np.format_float_positional(
                        one, 2 if one < 10 else 3, fractional=False, trim="-"
                    )
                    for one in times
                ),
                beside,
                bound,
            )
        self._rows.clear()


def print_heading():
    print_header(
        "feature",
        "way",
        "inputs",
        "seconds",
        "times faster than",
        "share that is a limit",
    )


def serve(functions):
    """Be the process of `Table.other`. A function sets up, and returns the work to time."""
    name, *arguments, started = sys.argv[1:]
    work = functions[name](*arguments)
    first = best_time(work, 1)
    whole = time.time() - float(started)
    steady = min(
        first, best_time(work, 20 if first < 0.1 else 1) if first < 1 else first
    )
    print(json.dumps({"command": whole, "Python": steady}))
