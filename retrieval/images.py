"""Image files and arrays become upright 8-bit sRGB arrays, looking as they do in a viewer."""

import os
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from retrieval.errors import InputError
from retrieval.pixels import array_to_rgb, to_srgb

WORKING_SIDE = 640
MAX_PIXELS = 250_000_000

# Named one by one, since Pillow also knows formats that it hands to other programs (EPS) or only guesses at.
FORMATS = ("JPEG", "PNG", "HEIF", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")

_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Both settings are process-wide: Pillow has no per-call limit, and `catch_warnings` is not thread-safe.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")


class UnreadableImage(InputError):
    """A file that holds no usable picture. `reason` says why, without the file's name."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


def load_image(source: str | os.PathLike | BinaryIO, max_side: int | None = None) -> np.ndarray:
    """The picture in a file, as uint8 RGB of shape (height, width, 3), reduced to `max_side` if it is larger."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "the image"
    try:
        with Path(source).open("rb") if is_path else nullcontext(source) as file:
            return np.array(_decode(file, max_side))
    except Exception as error:
        raise UnreadableImage(name, str(error)) from error


def working_image(image: np.ndarray) -> np.ndarray:
    """A caller's array as uint8 RGB of at most WORKING_SIDE a side; the same array if it is that already."""
    image = array_to_rgb(image)
    size = _fitted((image.shape[1], image.shape[0]), WORKING_SIDE)
    return image if size == image.shape[1::-1] else np.array(_resized(Image.fromarray(image), size))


def enlarge(image: np.ndarray, min_side: int) -> np.ndarray:
    """Stretches the sides that are shorter than `min_side`, and only those."""
    height, width = image.shape[:2]
    if min(height, width) >= min_side:
        return image
    size = max(width, min_side), max(height, min_side)
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))


def _decode(file: BinaryIO, max_side: int | None) -> Image.Image:
    picture: Image.Image = Image.open(file, formats=FORMATS)
    picture.load()
    turn = _UPRIGHTING.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    picture = to_srgb(picture)
    if turn is not None:
        picture = picture.transpose(turn)
    return _resized(picture, _fitted(picture.size, max_side))


def _fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    if max_side is None or max(size) <= max_side:
        return size
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    return picture if picture.size == size else picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
