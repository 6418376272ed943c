"""Every kind of pixel becomes 8-bit sRGB: other depths, palettes, transparency and colour profiles."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from retrieval.errors import InputError

_DEEP_GREY_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")
_SAME_COLOUR = 2  # levels by which the copies of the sRGB profile differ through rounding


def to_srgb(picture: Image.Image) -> Image.Image:
    """A decoded picture in mode RGB, with its colour profile applied and its transparent parts on white."""
    profile = picture.info.get("icc_profile")
    if picture.mode in _DEEP_GREY_MODES:
        picture = _shallow_grey(picture)
    alpha = None
    if picture.has_transparency_data:
        picture = picture.convert("LA" if picture.mode in ("1", "L", "LA") else "RGBA")
        alpha = picture.getchannel("A")
        picture = picture.convert(picture.mode.removesuffix("A"))
    elif picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("RGB")
    if isinstance(profile, bytes) and (transform := _profile_transform(profile, picture.mode)):
        picture = transform.apply(picture)
    elif picture.mode != "RGB":
        picture = picture.convert("RGB")
    if alpha is None:
        return picture
    return Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)


def array_to_rgb(image: np.ndarray) -> np.ndarray:
    """A caller's grey, RGB or RGBA array as contiguous uint8 RGB; the same array if it is that already."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"An image must be a NumPy array, not {type(image).__name__}. load_image reads a file.")
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] <= 4)):
        raise InputError(
            f"An image array must have shape (height, width) or (height, width, 1 to 4 channels), not {image.shape}."
        )
    if image.dtype.kind == "f":
        if not (image.min() >= -1e-3 and image.max() <= 1 + 1e-3):
            raise InputError(
                f"A float image must hold values from 0 to 1, but this one runs from {image.min():g} to "
                f"{image.max():g}. If they are 0 to 255, use image.astype('uint8')."
            )
    elif image.dtype.name not in ("uint8", "uint16"):
        raise InputError(f"An image array must be uint8, uint16 or float from 0 to 1, not {image.dtype}.")
    if image.dtype == np.uint8 and image.shape[2:] == (3,):
        return np.require(image, requirements=["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
    return np.array(to_srgb(from_samples(image)))


def from_samples(samples: np.ndarray) -> Image.Image:
    """An 8-bit picture from numbers of any type, in one to four channels."""
    if samples.shape[2:] == (1,):
        samples = samples[..., 0]
    return Image.fromarray(samples if samples.dtype == np.uint8 else _eight_bit(samples))


def _eight_bit(samples: np.ndarray) -> np.ndarray:
    """Files do not say which value is white, so the usual range that holds the values decides."""
    is_float = samples.dtype.kind == "f"
    finite = samples[np.isfinite(samples)] if is_float else samples
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if is_float and low >= -0.5 and high <= 1.5:  # filters overshoot a little
        low, high = 0, 1
    elif low >= 0 and high <= 255 and (high > 16 or not is_float):
        low, high = 0, 255
    elif low >= 0 and high <= 65535 and not is_float:
        return (samples >> 8).astype(np.uint8)  # as Pillow does for 16-bit colour
    levels = (samples.astype(np.promote_types(samples.dtype, np.float32)).clip(low, high) - low) / (high - low or 1)
    return np.rint(255 * np.nan_to_num(levels)).astype(np.uint8)


def _shallow_grey(picture: Image.Image) -> Image.Image:
    samples = np.asarray(picture)
    grey = from_samples(samples)
    if "transparency" in picture.info:
        grey.putalpha(Image.fromarray(samples != picture.info["transparency"]))
    return grey


@lru_cache(maxsize=16)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is broken, is meant for another mode, or is one of the many copies of sRGB."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    colours = np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64).transpose(1, 2, 0) * 17
    chart = Image.fromarray(colours).convert(mode)
    change = np.array(transform.apply(chart), int) - np.array(chart.convert("RGB"))
    return transform if np.abs(change).max() > _SAME_COLOUR else None
