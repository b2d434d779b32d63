"""Inputs just within and beyond the stated limits, under 4 GB and 2 minutes each. Needs Linux."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
from common import C3VISION, data_folder, print_header, print_row
from PIL import Image

import c3vision
from c3vision.collection.video import timecode, transcripts
from c3vision.utils import tables

MOST_BYTES, MOST_SECONDS = 4 * 10**9, 120


def attempt(name, *arguments):
    began = time.perf_counter()
    result = subprocess.run(
        [*C3VISION, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=MOST_SECONDS,
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES)
        ),
    )
    last = result.stderr.strip().rpartition("\n")[2]
    is_refusal = last.startswith("Error: ") and "memory" not in last
    outcome = (
        "refused"
        if is_refusal or "Skipped" in result.stderr
        else last
        if result.returncode
        else "works"
    )
    print_row(name, outcome, f"{time.perf_counter() - began:.1f} s")


def main(folder):
    ids = [f"photos/category/{at:07}.jpg" for at in range(1000)]
    np.savez(
        folder / "f.npz",
        ids=ids,
        features=np.random.default_rng(0).normal(size=(1000, 8)),
    )
    collection = c3vision.index([], folder / "c", features=folder / "f.npz").path
    print_header("input", "outcome", "time")
    rows = "".join(f"{item},-0.{at:06}\n" for at, item in enumerate(ids))
    (video := folder / "a.mp4").symlink_to(data_folder("video") / "friday.mp4")
    for share in 0.98, 1.02:
        (table := folder / "s.csv").write_text(
            "item,score\n" + rows * int(share * tables.MAX_BYTES / len(rows))
        )
        attempt(
            f"a table of {table.stat().st_size / 1e6:.0f} MB",
            "rank",
            collection,
            "--scores",
            table,
            "--out",
            folder / f"{share}.csv",
        )
        n_cues = int(share * transcripts.MOST_BYTES / 60)
        cues = (
            f"{timecode(at / 1e5)} --> {timecode(at / 1e5 + 1)}\nword{at:06} and more "
            "of it all\n\n"
            for at in range(n_cues)
        )
        (subtitles := folder / "a.srt").write_text("".join(cues))
        attempt(
            f"subtitles of {subtitles.stat().st_size / 1e6:.1f} MB",
            "index",
            video,
            "--out",
            folder / f"v{share}",
        )
        (photos := folder / f"photos{share}").mkdir()
        Image.new("RGB", (side := int(16_000 * share), side), "teal").save(
            photos / "a.png", compress_level=1
        )
        attempt(
            f"a PNG of {side**2 / 1e6:.0f} megapixels",
            "index",
            photos,
            "--out",
            folder / f"p{share}",
        )
    (scene := folder / "a.vrt").write_text(
        '<VRTDataset rasterXSize="400000" rasterYSize="400000">'
        '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    attempt(
        "a scene of 160 gigapixels",
        "index",
        scene,
        "--chip",
        512,
        "--out",
        folder / "s",
    )
    (header := nibabel.Nifti1Header()).set_data_shape((300, 300, 300, 100))
    (folder / "a.nii").write_bytes(header.binaryblock + bytes(4))
    attempt(
        "a NIfTI header of 2.7 billion values",
        "brainspace",
        "fit",
        collection,
        "run.nii",
        "--atlas",
        folder / "a.nii",
        "--out",
        folder / "m",
    )
    attempt(
        "a query of 300 words",
        "find",
        folder / "v0.98",
        *(f"w{at}" for at in range(300)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
