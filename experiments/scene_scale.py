"""Index a generated 30,000 x 30,000 scene, detect in it, and time jumps in the window.

The scene is a mosaic of NWPU's pictures, and takes 2.7 GB of disk. Run this under
`xvfb-run -s '-screen 0 1920x1080x24'`. About 6 minutes.
"""

import shutil
import time

import numpy as np
import rasterio
from common import data_folder, measured_command, print_header, print_row, result_path
from PIL import Image
from rasterio.transform import Affine
from rasterio.windows import Window
from windows import open_window

SIDE, PIECE = 30_000, 512


def generate(path, side=SIDE, seed=0):
    files = sorted((data_folder("nwpu") / "images").iterdir())
    pictures = [np.asarray(Image.open(f)) for f in files]
    random = np.random.default_rng(seed)
    pictures = [picture for picture in pictures if min(picture.shape[:2]) > PIECE]
    profile = {"crs": "EPSG:32631", "transform": Affine(0.5, 0, 44e4, 0, -0.5, 54e5)}
    profile |= {
        "tiled": True,
        "blockxsize": PIECE,
        "blockysize": PIECE,
        "bigtiff": "yes",
    }
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", **profile
    ) as file:
        for _, window in file.block_windows(1):
            picture = np.rot90(
                pictures[random.integers(len(pictures))], random.integers(4)
            )
            y, x = random.integers(np.subtract(picture.shape[:2], PIECE))
            piece = picture[Window(x, y, window.width, window.height).toslices()]
            file.write(piece.transpose(2, 0, 1), window=window)


def time_jumps(folder):
    from PyQt6.QtCore import Qt
    from PyQt6.QtTest import QTest

    application, window = open_window(folder)
    scene, delays = window.side.scene, []
    for step in range(100):
        QTest.qWait(200)
        began = time.perf_counter()
        QTest.keyClick(window.grid, Qt.Key.Key_N if step % 2 else Qt.Key.Key_Right)
        while scene.reader.busy:
            application.processEvents()
            time.sleep(0.001)
        scene.widget.viewport().repaint()
        delays.append(1000 * (time.perf_counter() - began))
    window.close()
    print_header("jump drawn: median", "95th percentile", "worst")
    print_row(*(f"{delay:.0f} ms" for delay in np.percentile(delays, [50, 95, 100])))


def main():
    scene, chips, found = map(result_path, ["giga.tif", "giga", "giga-detected"])
    if not scene.exists():
        generate(scene)
    for folder in chips, found:
        shutil.rmtree(folder, ignore_errors=True)
    (examples := result_path("giga.csv")).write_text("column,row\n900,900\n20000,7000")
    print_header("30,000 x 30,000", "time", "memory")
    print_row(
        "index --chip 160",
        *measured_command("index", scene, "--chip", 160, "--out", chips),
    )
    print_row(
        "detect",
        *measured_command("detect", chips, "--examples", examples, "--out", found),
    )
    time_jumps(found)


if __name__ == "__main__":
    main()
