"""Image files and arrays become upright 8-bit sRGB arrays, looking as they do in a viewer."""

import io
import logging
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from retrieval.errors import InputError
from retrieval.srgb import array_to_rgb, from_samples, to_srgb

WORKING_SIDE = 640
MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
NOT_AN_IMAGE = "not an image in a supported format"

# Named one by one, since Pillow also knows formats that it hands to other programs (EPS) or only guesses at.
# AVIF precedes HEIF, whose reader would claim some AVIF files and then fail on them.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000")
_TOO_LARGE = f"too large; the limits are {MAX_PIXELS // 10**6} megapixels, {MAX_SIDE:,} pixels a side and 1 GB decoded"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# These settings are process-wide: Pillow has no per-call limits, and `catch_warnings` is not thread-safe.
pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors leave megabytes of history in one chunk
warnings.filterwarnings("ignore", module=r"PIL\.")
for _library in ("PIL", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class UnreadableImage(InputError):
    """A file that holds no usable picture. `reason` says why, without the file's name."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


def load_image(source: str | os.PathLike | BinaryIO, max_side: int | None = None) -> np.ndarray:
    """The picture in a file, as uint8 RGB of shape (height, width, 3), reduced to `max_side` if it is larger."""
    if max_side is not None and max_side < 1:
        raise InputError(f"max_side must be at least 1, not {max_side}.")
    if not isinstance(source, str | os.PathLike):
        file = source if source.seekable() else io.BytesIO(source.read())
        return _read(file, str(getattr(source, "name", "the image")), max_side)
    try:
        with Path(source).open("rb") as file:
            return _read(file, os.fspath(source), max_side)
    except OSError as error:
        raise UnreadableImage(os.fspath(source), str(error.strerror).lower()) from error


def working_image(image: np.ndarray) -> np.ndarray:
    """A caller's array as uint8 RGB of at most WORKING_SIDE a side; the same array if it is that already."""
    image = array_to_rgb(image)
    return image if max(image.shape[:2]) <= WORKING_SIDE else np.array(_reduced(Image.fromarray(image), WORKING_SIDE))


def enlarge(image: np.ndarray, min_side: int) -> np.ndarray:
    """Stretches the sides that are shorter than `min_side`, and only those."""
    height, width = image.shape[:2]
    if min(height, width) >= min_side:
        return image
    size = max(width, min_side), max(height, min_side)
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))


def has_image_signature(file: BinaryIO) -> bool:
    """Whether a file starts as one of the supported formats does."""
    Image.init()
    file.seek(0)
    start = file.read(16)
    return any(accepts and accepts(start) for _, accepts in (Image.OPEN[name] for name in _FORMATS))


def _read(file: BinaryIO, name: str, max_side: int | None) -> np.ndarray:
    try:
        return np.array(_decode(file, max_side))
    except Image.DecompressionBombError as error:
        raise UnreadableImage(name, _TOO_LARGE) from error
    except MemoryError:
        raise  # no fault of the file, so it must not be skipped for it
    except Exception as error:  # the decoders report damage with a dozen kinds of exception
        if file.seek(0, os.SEEK_END) == 0:
            raise UnreadableImage(name, "empty file") from error
        reason = "truncated or damaged image, or an unsupported variant of its format"
        raise UnreadableImage(name, reason if has_image_signature(file) else NOT_AN_IMAGE) from error


def _decode(file: BinaryIO, max_side: int | None) -> Image.Image:
    picture = _open(file)
    _check_size(*picture.size)
    size = _fitted(picture.size, max_side)
    if size != picture.size and (draft := picture.draft(None, size)):  # a JPEG decodes at a fraction of its size
        picture = picture.resize(size, Image.Resampling.BICUBIC, box=draft[1], reducing_gap=2)
    picture.load()
    with suppress(Exception):  # damaged EXIF must not cost the picture
        ImageOps.exif_transpose(picture, in_place=True)
    return _reduced(to_srgb(picture), max_side)


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in _TIFF_SIGNATURES:
            raise
    return _open_scientific_tiff(file)


def _open_scientific_tiff(file: BinaryIO) -> Image.Image:
    """Reads what NumPy users save and Pillow has no mode for: colour in floats, and grey in doubles."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        _check_size(page.imagewidth, page.imagelength)
        if page.axes not in ("YX", "YXS", "SYX") or page.samplesperpixel > 4 or page.photometric not in (1, 2):
            raise ValueError("neither grey nor RGB")
        if page.nbytes > 4 * MAX_PIXELS:  # no more memory than the largest 8-bit picture takes
            raise Image.DecompressionBombError(f"{page.nbytes} bytes")
        samples = page.asarray()
        return from_samples(np.moveaxis(samples, 0, -1) if page.axes == "SYX" else samples)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise Image.DecompressionBombError(f"{width} × {height}")


def _fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """Pillow's own `thumbnail` rounds a very thin side down to nothing."""
    if max_side is None or max(size) <= max_side:
        return size
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _reduced(picture: Image.Image, max_side: int | None) -> Image.Image:
    size = _fitted(picture.size, max_side)
    return picture if picture.size == size else picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
