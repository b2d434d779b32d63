import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
from amplifiers import CHANNELS
from hypothesis import settings
from support import clustered_collection, planted_epochs, run, write_protocol

import c3vision
from c3vision import lsl
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.simulation.chips import draw_chips

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None
)
settings.load_profile("quick")
# Child processes inherit this, so the tests see only each other's streams.
os.environ["C3VISION_LSL_SESSION"] = secrets.token_hex(8)
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session", autouse=True)
def local_lsl(tmp_path_factory):
    """Keep discovery on this machine, also in programs that load their own liblsl."""
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    path.write_text(lsl.local_config())
    os.environ["LSLAPICFG"] = str(path)
    os.environ["C3VISION_RIG"] = str(path.with_name("rig.json"))


@pytest.fixture(scope="session")
def data():
    folder = Path(
        os.environ.get("C3VISION_DATA", Path(__file__).parents[2] / "shared/data")
    )
    if not folder.is_dir():
        pytest.skip("needs the real data sets; set C3VISION_DATA")
    return folder


@pytest.fixture(scope="session")
def chips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chips")
    draw_chips(folder, 160)
    return folder


@pytest.fixture(scope="session")
def collection(chips, tmp_path_factory):
    return c3vision.index(chips, tmp_path_factory.mktemp("collection"))


@pytest.fixture(scope="session")
def clusters(tmp_path_factory):
    """2000 items in 40 groups, with ids such as '7/12'."""
    return clustered_collection(tmp_path_factory.mktemp("clusters"), [50] * 40)


@pytest.fixture(scope="session")
def calibration(collection, tmp_path_factory):
    """A simulated calibration's folder, and what the command printed."""
    folder = tmp_path_factory.mktemp("live")
    protocol = write_protocol(folder / "p.toml", blocks=4, block_size=70, targets=5)
    log = run(
        *(
            "calibrate",
            collection.path,
            "--target",
            "tanks",
            "--out",
            folder / "calibration",
        ),
        *("--protocol", protocol, "--simulate", "--difficulty", "easy", "--headless"),
    )
    return folder / "calibration", log


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """A model for the channels of the stand-in amplifiers."""
    X, y, _ = planted_epochs(300, len(CHANNELS), 48)
    training = TrainingSet(
        Recipe("extended"), CHANNELS, data=list(3 * X), labels=list(y), blocks=[0] * 300
    )
    training.fit().save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


@pytest.fixture
def xvfb(monkeypatch, tmp_path):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-noreset"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        display = f":{int(server.stdout.readline())}"
        monkeypatch.setenv("DISPLAY", display)
        # PsychoPy writes its preferences there.
        monkeypatch.setenv("HOME", str(tmp_path))
        yield display
        server.terminate()
