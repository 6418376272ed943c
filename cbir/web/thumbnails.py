"""Small JPEGs, made when they are first asked for and kept in the stage cache."""

import io
import threading

from PIL import Image

from retrieval import cache
from retrieval.images import WORKING_SIDE, load_image

SIDES = {"small": 320, "large": WORKING_SIDE}
decoding = threading.Semaphore(4)
"""Held while a request decodes an image. Many arrive at once, and a large photograph takes much memory."""


def thumbnail(path: str, digest: str, size: str) -> bytes:
    key = f"thumbnail 1 {SIDES[size]} {digest}"
    if stored := cache.read([key]):
        return stored[key]
    with decoding:
        pixels = load_image(path, WORKING_SIDE)
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((SIDES[size],) * 2)
    image.save(file, "JPEG", quality=85)
    if cache.digest(pixels) == digest:  # or the file has changed since its folder was read
        cache.write({key: file.getvalue()})
    return file.getvalue()
