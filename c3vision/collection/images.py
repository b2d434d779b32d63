"""Reading photographs as upright 8-bit RGB."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_file

MAX_PIXELS = 256_000_000
THUMBNAIL_SIZE = 160
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg"}
    | {".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"}
)
# Pillow goes by content, and would hand a file that holds PostScript to Ghostscript.
_FORMATS = [
    "JPEG",
    "PNG",
    "TIFF",
    "WEBP",
    "AVIF",
    "BMP",
    "GIF",
    "JPEG2000",
    "PPM",
    "TGA",
]

# Pillow's own limit is below today's largest cameras.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_image(path: Path, size: int) -> Image.Image:
    """Read an image, at no less than ``size`` pixels a side where it has them.

    Raises
    ------
    InputError
        With the reason, if the file cannot be shown.
    """
    too_large = f"it has over {MAX_PIXELS // 10**6} megapixels; index it with --chip"
    try:
        with Image.open(path, formats=_formats(path)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (size, size))  # JPEG decodes far faster at a fraction.
            ImageOps.exif_transpose(image, in_place=True)
            rgb = _to_rgb(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError("not an image that we read; save it as JPEG or PNG") from error
    except Exception as error:  # Damaged files raise many kinds of error in Pillow.
        raise InputError(str(error) or type(error).__name__) from error
    return rgb.reduce(max(1, min(rgb.size) // (2 * size)))


def read_example(path: Path, size: int) -> Image.Image:
    """Read a picture that a user has given as an example, naming it if that fails."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a picture in it.")
    check_file(path)
    try:
        return read_image(path, size)
    except InputError as error:
        raise InputError(
            f"{path} cannot be read: {error}. Give another picture."
        ) from error


def _formats(path: Path) -> list[str]:
    if path.suffix.lower() not in (".heic", ".heif"):
        return _FORMATS
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)
    return [*_FORMATS, "HEIF"]


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Deep images seldom fill their range, and Pillow would clip them to white.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = np.percentile(values[::4, ::4], [0.1, 99.9])
        values = np.clip((values - low) * (255 / (high - low or 1)), 0, 255)
        image = Image.fromarray(values.round().astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


def fit_within(image: Image.Image, size: int) -> Image.Image:
    """Scale an image so that its longer side is ``size``."""
    scale = size / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def encode_thumbnail(image: Image.Image) -> bytes:
    """Make a small JPEG."""
    return encode_jpeg(fit_within(image, THUMBNAIL_SIZE))


def encode_jpeg(image: Image.Image) -> bytes:
    """Compress a picture, with none of the source's metadata."""
    image.info.clear()
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return buffer.getvalue()
