import tomllib
from pathlib import Path

import numpy as np
import pytest

from c3vision.session.calibrate import plan_blocks
from c3vision.session.protocol import Protocol
from c3vision.utils.errors import InputError

PROTOCOLS = Path(__file__).parents[2] / "calibration"


def test_the_standard_file_spells_out_the_defaults():
    assert (
        tomllib.loads((PROTOCOLS / "standard.toml").read_text())
        == Protocol().model_dump()
    )


@pytest.mark.parametrize("name", ["fast", "rehearsal"])
def test_the_other_protocols_load(name):
    assert Protocol.load(PROTOCOLS / f"{name}.toml").presentation.rate == 10


def test_as_typed_on_windows(tmp_path):
    (tmp_path / "p.toml").write_bytes(
        '\ufeff[Presentation]\r\nBlock-Size = "50"\r\n'.encode()
    )
    assert Protocol.load(tmp_path / "p.toml").presentation.block_size == 50


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[presentation]\nrate = 40",
            "presentation.rate is 40, but should be less than or equal to 12",
        ),
        (
            "[presentation]\nrat = 6",
            r"presentation.rat is not a setting \(did you mean presentation.rate",
        ),
        ("rate = 6", "did you mean presentation.rate"),
        ("[calibration]\nblocks = 2.5", "calibration.blocks is 2.5"),
        (
            "[calibration]\ntargets_per_block = 50",
            "calibration.targets_per_block should be at most 20",
        ),
        ("[presentation]\nrate = 7,5", "not valid TOML.*line 2"),
    ],
)
def test_messages_name_the_key(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Protocol.load(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("size", "n_targets", "gap"), [(100, 2, 10), (100, 20, 3), (10, 2, 3)]
)
def test_calibration_blocks(size, n_targets, gap):
    blocks = plan_blocks(
        ["t1", "t2"],
        list(map(str, range(500))),
        size,
        n_targets,
        np.random.default_rng(0),
    )
    for _ in range(100):
        items, labels = next(blocks)
        assert [item.startswith("t") for item in items] == labels
        assert (len(items), sum(labels), labels[0]) == (size, n_targets, False)
        assert np.diff(np.flatnonzero(labels)).min() >= gap
