"""The examples of the manual run."""

import re
import shutil
from pathlib import Path

import mne

DOCS = Path(__file__).parents[1] / "docs"


def examples():
    return re.findall(
        r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL
    )


def test_the_search_example(chips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(chips, "photos")
    exec(examples()[0], names := {})
    assert all(item.startswith("airplanes/") for item in names["ranking"].ids[:5])


def test_the_eeg_examples(data, tmp_path, monkeypatch):
    for number, path in enumerate(sorted(data.glob("eeg/bci*/*/*.fif"))[:3], 1):
        shutil.copy(path, tmp_path / f"run{number}_raw.fif")
    monkeypatch.chdir(tmp_path)
    with mne.use_log_level("error"):
        exec("\n".join(examples()[1:]), names := {})
    assert names["model"].validation.auc > 0.9
    assert names["patterns"].shape == (11, 64)


def test_links_lead_somewhere():
    for page in [
        *DOCS.glob("*.md"),
        DOCS.parent / "README.md",
        DOCS.parent / "calibration/README.md",
    ]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
