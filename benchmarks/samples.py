"""Images to measure on: the benchmarks' own where they are at hand, and otherwise made from the demo collection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from eval.locations import demo_folder

PHOTOGRAPH = (640, 480)
_MOSAICS = 200
_CROP_SIZE = (64, 48)
_CROPS_PER_IMAGE = 10
# LIRE's times are stated in decodes of UKBench's files, so their stand-ins are compressed alike.
_LIKE_UKBENCH = (cv2.IMWRITE_JPEG_QUALITY, 97, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422)


def categories(data: Path | None) -> Path:
    """A labelled folder."""
    return data / "corel-1k" if data else demo_folder()


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.jpg"))


def spread(files: Sequence[Path], count: int) -> Sequence[Path]:
    return files[:: len(files) // count][:count]


@contextmanager
def photographs(data: Path | None) -> Iterator[Path]:
    """A folder of 640×480 JPEGs: UKBench's, or mosaics of demo images, which enlarging would make too smooth."""
    if data:
        yield data / "ukbench-500"
        return
    files, rng = files_in(demo_folder()), np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for number in range(_MOSAICS):
            tiles = [files[i] for i in rng.choice(len(files), 9, replace=False)]
            Path(folder, f"mosaic-{number}.jpg").write_bytes(as_jpeg(mosaic(tiles, PHOTOGRAPH), _LIKE_UKBENCH))
        yield Path(folder)


def mosaic(files: Sequence[Path], size: tuple[int, int]) -> np.ndarray:
    """Images of one size, side by side until they fill (width, height)."""
    tiles = [decode(file.read_bytes()) for file in files]
    down, across = -(-size[1] // tiles[0].shape[0]), -(-size[0] // tiles[0].shape[1])
    rows = [np.hstack([tiles[(i * across + j) % len(tiles)] for j in range(across)]) for i in range(down)]
    return np.vstack(rows)[: size[1], : size[0]]


def write_crops(folder: Path, data: Path | None, numbers: range) -> None:
    """Small random crops, as many as wanted, each in a subfolder named after the image that it was cut from."""
    files = files_in(categories(data))
    sources = min(len(files), len(numbers) // _CROPS_PER_IMAGE)
    for source, file in enumerate(spread(files, sources)):
        image = decode(file.read_bytes())
        (folder / str(source)).mkdir(parents=True, exist_ok=True)
        for number in numbers[source::sources]:
            rng = np.random.default_rng(number)
            height, width = (np.array(image.shape[:2]) * rng.uniform(0.3, 0.8)).astype(int)
            top, left = rng.integers(image.shape[0] - height), rng.integers(image.shape[1] - width)
            crop = cv2.resize(image[top : top + height, left : left + width], _CROP_SIZE, interpolation=cv2.INTER_AREA)
            (folder / str(source) / f"{number}.jpg").write_bytes(as_jpeg(crop))


def as_jpeg(image: np.ndarray, settings: Sequence[int] = (cv2.IMWRITE_JPEG_QUALITY, 95)) -> bytes:
    return cv2.imencode(".jpg", image, settings)[1].tobytes()


def decode(jpeg: bytes) -> np.ndarray:
    """The unit of time that travels between machines."""
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    return image
