"""Every kind of pixel becomes 8-bit sRGB: other depths, palettes, transparency and colour profiles."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from retrieval.errors import InputError

_DEEP_GREY_MODES = ("I", "I;16", "I;16L", "I;16B", "I;16N", "F")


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
    image = eight_bit(image)
    if image.shape[2:] == (3,):
        return np.ascontiguousarray(image)
    return np.array(to_srgb(Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)))


def eight_bit(samples: np.ndarray) -> np.ndarray:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        return np.rint(samples.clip(0, 1) * 255).astype(np.uint8)
    return (samples >> 8).astype(np.uint8)


def _shallow_grey(picture: Image.Image) -> Image.Image:
    return Image.fromarray(eight_bit(np.asarray(picture)))


@lru_cache(maxsize=16)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
