"""Inputs 2% within and beyond the stated limits, under 4 GB and 2 minutes each. Needs Linux."""

import math
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import av
import nibabel
import numpy as np
import scene_scale
from common import C3VISION, data_folder, print_header, print_row
from PIL import Image
from speed_inputs import write_features

import c3vision
from c3vision.brainspace import regions, space
from c3vision.collection import images
from c3vision.collection.scenes import scene
from c3vision.collection.video import decoding, timecode, transcripts
from c3vision.retrieval import fusion, text
from c3vision.utils import archives, tables

MOST_BYTES, MOST_SECONDS = 4 * 10**9, 120
RANDOM = np.random.default_rng(0)


def attempt(arguments):
    began = time.perf_counter()
    try:
        result = subprocess.run(
            [*C3VISION, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=MOST_SECONDS,
            preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES)
            ),
        )
    except subprocess.TimeoutExpired:
        return "too slow"
    outcome = last = result.stderr.strip().rpartition("\n")[2]
    if (
        last.startswith("Error: ") and "memory" not in last
    ) or "Skipped" in result.stderr:
        print(last, file=sys.stderr)
        outcome = "refused"
    elif not result.returncode:
        outcome = "works"
    return f"{outcome}, {time.perf_counter() - began:.1f} s"


def collection_of(folder, count):
    write_features(folder / "f.npz", count)
    return c3vision.index([], folder / "c", features=folder / "f.npz")


def a_table(folder, share):
    rows = "".join(
        f"{item},-0.{at:030}\n"
        for at, item in enumerate(collection_of(folder, 1000).ids)
    )
    (path := folder / "s.csv").write_text(
        "item,score\n" + rows * int(share * tables.MAX_BYTES / len(rows))
    )
    return "rank", folder / "c", "--scores", path, "--out", folder / "r.csv"


def subtitles(folder, share):
    (video := folder / "a.mp4").symlink_to(data_folder("video") / "friday.mp4")
    cues = (
        f"{timecode(at / 1e5)} --> {timecode(at / 1e5 + 1)}\nword{at:06} and more of "
        "it all\n\n"
        for at in range(int(share * transcripts.MOST_BYTES / 61))
    )
    (folder / "a.srt").write_text("".join(cues))
    return "index", video, "--out", folder / "c"


def words_of_a_query(folder, share):
    c3vision.index(subtitles(folder, 0.01)[1], folder / "c")
    return (
        "find",
        folder / "c",
        *(f"word{at:06}" for at in range(round(share * text.MOST_WORDS))),
    )


def a_photograph(folder, share):
    side = math.isqrt(int(share * images.MAX_PIXELS))
    Image.new("RGB", (side, side), "teal").save(folder / "a.png", compress_level=1)
    return "index", folder, "--out", folder / "c"


def _mostly_empty_scene(folder, pixels, chip):
    """Make a mosaic of which one corner has data, and is the area to index."""
    scene_scale.generate(folder / "a.tif", 2000)
    side, place = math.isqrt(int(pixels)), 'xOff="0" yOff="0" xSize="2000" ySize="2000"'
    (folder / "a.vrt").write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">'
        '<VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        '<SourceFilename relativeToVRT="1">a.tif</SourceFilename>'
        f"<SrcRect {place}/><DstRect "
        f"{place}/></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    (folder / "area.csv").write_text("xmin,ymin,xmax,ymax\n0,0,2000,2000")
    return (
        "index",
        folder / "a.vrt",
        "--chip",
        chip,
        "--area",
        folder / "area.csv",
        "--out",
        folder / "c",
    )


def pixels_of_a_scene(folder, share):
    return _mostly_empty_scene(folder, share * scene.MOST_PIXELS, 160)


def chips_of_a_scene(folder, share):
    return _mostly_empty_scene(folder, share * scene.MOST_CHIPS * 64**2, 64)


def a_frame_of_video(folder, share):
    width, height = 8192, 16 * round(share * decoding.MOST_PIXELS / 8192 / 16)
    with av.open(folder / "a.mp4", "w") as container:
        stream = container.add_stream(
            "libx264", 25, {"preset": "ultrafast"}, width=width, height=height
        )
        for at in range(30):
            grey = np.full((height * 3 // 2, width), 8 * at, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "yuv420p")))
        container.mux(stream.encode())
    return "index", folder / "a.mp4", "--out", folder / "c"


def concepts_and_their_labels(folder, share):
    ids = collection_of(folder, 11_000).ids[: int(share * fusion.MOST_LABELLED)]
    n_concepts = int(share * fusion.MOST_CONCEPTS)
    rows = ((item, f"c{at % n_concepts}") for at, item in enumerate(sorted(ids)))
    tables.write_table(folder / "l.csv", ["item", "concept"], rows)
    return "concepts", folder / "c", "--labels", folder / "l.csv"


def _fit(folder, run, n_items, n_volumes, *options):
    ids = collection_of(folder, n_items).ids
    rows = (
        (at * n_volumes, n_volumes, "ab"[at % 2], item) for at, item in enumerate(ids)
    )
    tables.write_table(
        folder / "e.csv", ["onset", "duration", "trial_type", "item"], rows
    )
    common = "--events", folder / "e.csv", "--tr", 1, "--lag", 0, "--out", folder / "m"
    return "brainspace", "fit", folder / "c", run, *common, *options


def values_of_a_scan(folder, share):
    shape = 100, 100, 100, int(share * regions.MOST_VALUES / 10**6)
    header = nibabel.Nifti1Image(
        np.zeros((1, 1, 1, 1), "f4"), np.diag([2, 2, 2, 1])
    ).header
    header.set_data_shape(shape)
    header.set_data_offset(352)
    (path := folder / "a.nii").write_bytes(header.binaryblock + bytes(4))
    values = np.memmap(path, "f4", "r+", 352, shape, "F")
    voxels = np.unique(RANDOM.integers(100, size=(358, 2)), axis=0)
    values[*voxels.T, 50] = RANDOM.normal(size=(len(voxels), shape[3]))
    tables.write_table(folder / "l.csv", list("xyz"), ([*2 * xy, 100] for xy in voxels))
    return _fit(folder, path, 60, 30, "--landmarks", folder / "l.csv")


def _fit_series(folder, n_items, n_regions):
    np.save(folder / "a.npy", RANDOM.normal(size=(int(n_items) * 6, int(n_regions))))
    return _fit(folder, folder / "a.npy", int(n_items), 6)


def regions_and_correlations(folder, share):
    return _fit_series(folder, 100, share * regions.MOST_REGIONS)


def correlations(folder, share):
    return _fit_series(
        folder, share * space.MOST_CORRELATIONS / math.comb(1000, 2), 1000
    )


def viewed_items(folder, share):
    return _fit_series(folder, share * space.MOST_ITEMS, 100)


def a_model(folder, share):
    recording = next(data_folder("eeg").glob("gtec*/*/*.fif"))
    c3vision.train(recording).save(model := folder / "model")
    n_pieces = int(share * archives.MOST_BYTES / 10**7)
    with (
        zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("padding.npy", "w", force_zip64=True) as file,
    ):
        header = {"descr": "u1", "fortran_order": False, "shape": (n_pieces, 10**7)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(n_pieces):
            file.write(bytes(10**7))
    return "replay", recording, "--model", model, "--out", folder / "s.csv"


CASES = (
    a_table,
    subtitles,
    words_of_a_query,
    a_photograph,
    pixels_of_a_scene,
    chips_of_a_scene,
    a_frame_of_video,
    concepts_and_their_labels,
    values_of_a_scan,
    regions_and_correlations,
    correlations,
    viewed_items,
    a_model,
)


def outcome(case, share):
    with tempfile.TemporaryDirectory() as scratch:
        return attempt(case(Path(scratch), share))


if __name__ == "__main__":
    print_header("limit", "within", "beyond")
    for case in CASES:
        if case.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print_row(
                case.__name__.replace("_", " "),
                outcome(case, 0.98),
                outcome(case, 1.02),
            )
