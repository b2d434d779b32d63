"""Putting a session's report together."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.eeg.quality import Electrode, summarise_electrodes
from c3vision.report import figures
from c3vision.session.erps import Averager, erp_channel
from c3vision.session.monitor import Monitor, Progress
from c3vision.utils.storage import replacing

_N_BEST = 24
_N_QUALITY_SAMPLES = 15


@dataclass(frozen=True)
class _Section:
    title: str
    caption: str
    picture: str


def write_report(session: Path, out: Path) -> None:
    """Write one HTML file that needs no other. It names no path, person or date."""
    monitor = Monitor(session)
    progress = monitor.progress()
    model = Model.load(session) if (session / MODEL_FILE).exists() else None
    source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        progress=progress,
        summary=[*progress.lines()[:3], *([model.summary()] if model else [])],
        best=[
            (item, probability, _thumbnail(monitor, item))
            for item, probability in monitor.best(_N_BEST)
        ],
        sections=[
            _Section(title, caption, _embed(figure))
            for title, caption, figure in _sections(monitor, progress, model)
        ],
    )
    with replacing(out) as scratch:
        scratch.touch(0o600)
        scratch.write_text(page, encoding="utf-8")


def _sections(
    monitor: Monitor, progress: Progress, model: Model | None
) -> Iterator[tuple[str, str, Figure]]:
    if model:
        weights = model.decoder.weights
        yield (
            "Forward models",
            "The scalp activity that goes with one standard deviation of each "
            "window's discriminant, in the calibration.",
            figures.scalp_maps(weights["patterns"], model.ch_names),
        )
        yield (
            "Scores and ROC",
            "The calibration's scores, each from a model that did not see its block.",
            figures.scores_and_roc(
                weights["target_scores"], weights["distractor_scores"]
            ),
        )
    if averages := Averager(monitor.path, monitor.layout).update(progress.stimuli):
        names = monitor.layout.eeg_names
        channels = {
            name: at
            for at, name in enumerate(names)
            if name in {"Fz", "Cz", "PO7"} or at == erp_channel(names)
        }
        caption = "Causally filtered from 0.5 to 16 Hz."
        if progress.kind != "calibration":
            caption += (
                " High scores are those over 1. The classes come from the scores, "
                "so their difference proves nothing."
            )
        yield (
            "Event-related potentials",
            caption,
            figures.erps(averages, channels),
        )
    if electrodes := _typical_electrodes(monitor):
        yield (
            "Channel quality",
            f"{summarise_electrodes(electrodes)} Medians over the sitting; dotted "
            "lines are the limits.",
            figures.channel_quality(electrodes),
        )
    if shown := [s for s in progress.stimuli if s.duration is not None]:
        yield (
            "Frame timing",
            f"{progress.timing}. Orange images were late or short, and were shown "
            "again.",
            figures.frame_timing(
                np.array([s.duration for s in shown]), [bool(s.timing) for s in shown]
            ),
        )


def _typical_electrodes(monitor: Monitor) -> list[Electrode]:
    moments = [
        monitor.electrodes(ending)[0]
        for ending in np.linspace(1, 0, _N_QUALITY_SAMPLES, endpoint=False)
    ]
    typical = []
    for history in zip(*filter(None, moments), strict=True):
        offset, noise, mains, flat = np.median(
            [[e.offset, e.noise, e.mains, e.flat] for e in history], axis=0
        )
        typical.append(Electrode(history[0].name, offset, noise, mains, flat > 0.5))
    return typical


def _thumbnail(monitor: Monitor, item: str) -> str:
    return base64.b64encode(
        monitor.collection.thumbnail_jpeg(item) if monitor.collection else b""
    ).decode()


def _embed(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return base64.b64encode(buffer.getvalue()).decode()
