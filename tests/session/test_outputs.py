"""The report, the BIDS export and the console."""

import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pytest
from PyQt6.QtCore import Qt
from support import press, refusal, run, stimuli, write_protocol

import c3vision
from c3vision.gui.console.setup import SIMULATED
from c3vision.gui.console.window import Console
from c3vision.session.erps import ERP_SETTINGS, Averager, erp_channel
from c3vision.session.monitor import Monitor
from c3vision.session.plan import Plan
from c3vision.utils.tables import write_table


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_the_report_stands_alone_and_keeps_names_as_text(calibration, tmp_path):
    session = shutil.copytree(calibration[0], tmp_path / "Jane Doe")
    name = '<script>alert("&")</script>.jpg'
    write_table(
        session / "ranking.csv",
        ["rank", "item", "probability"],
        [[1, "tanks/000.jpg", 0.9], [2, name, 0.5]],
    )
    run("report", session)
    page = Page(session / "report.html")
    pictures = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(pictures) == 6 and all(
        source.startswith("data:image/") for source in pictures
    )
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    for text in (
        name,
        "simulated",
        "timing is not valid",
        "Forward models",
        "Cross-validated AUC",
    ):
        assert text in page.text
    assert "Jane" not in page.text


def test_erps_grow_to_the_same_averages_and_show_the_p3(calibration):
    layout, shown = Monitor(calibration[0]).layout, stimuli(calibration[0])
    whole, growing = (Averager(calibration[0], layout) for _ in range(2))
    for _ in range(40):
        found = growing.update(shown, 2)
    others, targets = found
    assert [others.label, targets.label] == ["distractors (260)", "targets (20)"]
    np.testing.assert_allclose(targets.values, whole.update(shown)[1].values, atol=1e-6)
    difference = (targets.values - others.values)[erp_channel(layout.eeg_names)]
    assert (
        difference[(ERP_SETTINGS.times > 0.3) & (ERP_SETTINGS.times < 0.55)].mean() > 0
    )


def test_bids(calibration, tmp_path):
    root = tmp_path / "bids"
    assert "not a BIDS label" in refusal(
        "bids", calibration[0], "--out", root, "--subject", "Jane Doe"
    )
    for _ in range(2):
        run("bids", calibration[0], "--out", root, "--subject", "07", "--mains", 50)
    assert len(list(root.glob("sub-*/eeg/*.eeg"))) == 1
    assert "as sub-07" in refusal(
        "bids", calibration[0], "--out", root, "--subject", "08"
    )
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    result = subprocess.run(
        [validator, root, "--format", "json"], capture_output=True, text=True
    )
    assert [
        issue
        for issue in json.loads(result.stdout)["issues"]["issues"]
        if issue["severity"] == "error"
    ] == []
    assert result.returncode == 0

    path = mne_bids.BIDSPath("07", task="calibration", run=1, datatype="eeg", root=root)
    with mne.use_log_level("error"):
        raw = mne_bids.read_raw_bids(path)
    assert (raw.annotations.description == "target").sum() == 20
    assert raw.info["meas_date"] is None
    exported, original = (
        c3vision.replay(source, calibration[0])
        for source in (raw.filenames[0], calibration[0])
    )
    assert [(row.item, row.label) for row in exported] == [
        (row.item, row.label) for row in original
    ]
    assert [row.score for row in exported] == pytest.approx(
        [row.score for row in original], abs=1e-6
    )


def test_the_console_starts_watches_and_stops_a_search(
    qtbot, collection, calibration, tmp_path, xvfb
):
    console = Console(None)
    qtbot.addWidget(console)
    console.show()
    setup = console.setup
    setup.kind.setCurrentText("search")
    setup.stream.setCurrentText(SIMULATED)
    setup.collection.setText(str(collection.path))
    setup.protocol.setText(str(write_protocol(tmp_path / "p.toml", blocks=50)))
    setup.start.click()
    assert setup.message.text() == "Choose a session folder, a model, a target."
    setup.target.setCurrentText("boats")
    setup.model.setText(str(tmp_path))
    setup.out.setText(str(calibration[0]))
    setup.start.click()
    assert "is in use" in setup.message.text()
    setup.out.setText(str(tmp_path / "s"))
    setup.start.click()
    qtbot.waitUntil(lambda: "There is no model" in setup.message.text(), timeout=30_000)
    setup.model.setText(str(calibration[0]))
    setup.start.click()
    qtbot.waitUntil(lambda: console.dashboard is not None, timeout=60_000)
    dashboard = console.dashboard
    qtbot.waitUntil(
        lambda: "64 electrodes are good" in dashboard.electrodes.text(), timeout=10_000
    )
    assert "CMS in range" in dashboard.electrodes.text()
    assert not stimuli(tmp_path / "s"), "the viewer has not yet accepted the warning"
    qtbot.waitUntil(lambda: "to press Space" in dashboard.status.text())
    press("space")
    qtbot.waitUntil(lambda: dashboard.best.count() == 12, timeout=30_000)
    qtbot.mouseClick(dashboard.buttons["stop"], Qt.MouseButton.LeftButton)
    qtbot.waitUntil(
        lambda: "The ranking is" in console.statusBar().currentMessage(), timeout=30_000
    )
    qtbot.waitUntil(dashboard.resume.isEnabled)
    assert "stopped (`c3vision resume`" in dashboard.status.text()


def test_a_session_finds_a_collection_that_moved_with_it(collection, tmp_path):
    (session := tmp_path / "old/sittings/one").mkdir(parents=True)
    shutil.copytree(collection.path, tmp_path / "old/c")
    stored = Plan(kind="search", collection=tmp_path / "old/c").keep_inputs(session)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert stored.within(moved / "sittings/one").collection.samefile(moved / "c")
    shutil.rmtree(moved / "c")
    with pytest.raises(c3vision.C3VisionError, match="beside the session"):
        stored.within(moved / "sittings/one")
