"""The figures of a report."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from c3vision.decoding.hdca import WINDOW
from c3vision.eeg import quality
from c3vision.eeg.scalp import REFERENCED_FROM, scalp_positions
from c3vision.session.erps import ERP_SETTINGS, Average
from c3vision.utils.arrays import Floats

_TARGET, _OTHER, _FAULT = "#0072b2", "#8a8f98", "#d55e00"
_WIDTH = 11.0


def _figure(height: float) -> Figure:
    return Figure((_WIDTH, height), layout="constrained")


def _plain(name: str) -> str:
    """Keep Matplotlib from reading a user's channel name as mathematics."""
    return name.replace("$", r"\$")


def scalp_maps(patterns: Floats, ch_names: Sequence[str]) -> Figure:
    """Draw the forward model of each window; as a table if the electrodes are unknown."""
    from mne.viz import plot_topomap

    positions = scalp_positions(ch_names)
    known = np.isfinite(positions[:, 0])
    if known.sum() >= REFERENCED_FROM:  # Or an unreferenced common mode colours it all.
        patterns = patterns - patterns.mean(axis=1, keepdims=True)
    limit, figure = abs(patterns).max() or 1, _figure(1.8 if known.sum() > 3 else 3)
    titles = [
        f"{at * WINDOW:.1f} to {(at + 1) * WINDOW:.1f} s" for at in range(len(patterns))
    ]
    if known.sum() > 3:
        axes = figure.subplots(1, len(patterns))
        for panel, pattern, title in zip(axes, patterns, titles, strict=True):
            image, _ = plot_topomap(
                pattern[known],
                positions[known],
                axes=panel,
                vlim=(-limit, limit),
                cmap="RdBu_r",
                sphere=1.0,
                contours=0,
                sensors=False,
                show=False,
            )
            panel.set_title(title, fontsize=9)
    else:
        axes = figure.subplots()
        image = axes.imshow(
            patterns.T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto"
        )
        axes.set_xticks(range(len(titles)), titles, fontsize=8)
        axes.set_yticks(range(len(ch_names)), map(_plain, ch_names), fontsize=7)
    figure.colorbar(image, ax=axes, label="µV", shrink=0.6, pad=0.01)
    return figure


def scores_and_roc(targets: Floats, distractors: Floats) -> Figure:
    """Draw each class's held-out scores, and their ROC curve."""
    from sklearn.metrics import roc_curve

    figure = _figure(3.4)
    histogram, roc = figure.subplots(1, 2, width_ratios=[2, 1])
    both = np.concatenate([distractors, targets])
    bins = np.histogram_bin_edges(both, 40)
    for scores, name, colour in (
        (distractors, "distractors", _OTHER),
        (targets, "targets", _TARGET),
    ):
        histogram.hist(
            scores,
            list(bins),
            density=True,
            alpha=0.65,
            color=colour,
            label=f"{len(scores)} {name}",
        )
    histogram.set(xlabel="score (log-likelihood ratio)", ylabel="density")
    histogram.legend(frameon=False)
    false, true, _ = roc_curve(np.arange(len(both)) >= len(distractors), both)
    roc.plot(false, true, color=_TARGET)
    roc.plot([0, 1], [0, 1], ":", color=_OTHER)
    roc.set(xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    return figure


def erps(averages: list[Average], channels: dict[str, int]) -> Figure:
    """Draw each class's average at a few channels."""
    figure = _figure(2.8)
    panels = figure.subplots(1, len(channels), sharey=True, squeeze=False)[0]
    for panel, (channel, at) in zip(panels, channels.items(), strict=True):
        for average in averages:
            colour = _TARGET if average.is_of_interest else _OTHER
            panel.plot(
                ERP_SETTINGS.times,
                average.values[at],
                color=colour,
                label=average.label,
            )
        panel.axhline(0, color="black", linewidth=0.4)
        panel.set(title=_plain(channel), xlabel="seconds from the onset")
    panels[0].set(ylabel="µV")
    panels[0].legend(frameon=False, fontsize=8)
    return figure


def channel_quality(electrodes: list[quality.Electrode]) -> Figure:
    """Draw each electrode's offset, noise and mains against their limits."""
    figure = _figure(4)
    measures = [
        ("offset", "offset, mV", quality.MOST_OFFSET),
        ("noise", "noise, µV", quality.MOST_NOISE),
        ("mains", "mains, µV", quality.MOST_MAINS),
    ]
    for panel, (name, label, limit) in zip(
        figure.subplots(3, 1, sharex=True), measures, strict=True
    ):
        values = [abs(getattr(electrode, name)) for electrode in electrodes]
        panel.bar(
            range(len(values)),
            values,
            color=[_FAULT if value > limit else _TARGET for value in values],
        )
        panel.axhline(limit, color=_FAULT, linestyle=":", linewidth=1)
        panel.set(ylabel=label, xlim=(-1, len(values)))
    panel.set_xticks(
        range(len(electrodes)),
        [_plain(e.name) for e in electrodes],
        rotation=90,
        fontsize=7,
    )
    return figure


def frame_timing(durations: Floats, faulty: Sequence[bool]) -> Figure:
    """Draw how long each image stayed on the screen."""
    figure = _figure(2.4)
    panel = figure.subplots()
    panel.scatter(
        range(len(durations)),
        durations * 1000,
        6,
        [_FAULT if fault else _TARGET for fault in faulty],
    )
    low, usual, high = np.percentile(durations * 1000, [0, 50, 100]).tolist()
    panel.set(xlabel="image", ylabel="ms on the screen")
    panel.set_ylim(
        min(usual - 25, low - 5),
        max(usual + 25, high + 5),
    )
    return figure
