"""Generates the demo collection: for each scene, ten views along one smooth path of camera and light.

The photographs (see CREDITS.md) come with scikit-image, scikit-learn and two Debian 12 packages:

    apt-get download lomiri-wallpapers-16.04 libjxl-testdata
    for package in *.deb; do dpkg -x "$package" unpacked; done
    python -m assets.make_demo unpacked assets/demo
"""

import argparse
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from retrieval.images import load_image

SEED = 2016
VIEWS = 10
WIDTH, HEIGHT = 320, 240
OVERSAMPLING = 3

# How far each property moves, at most, between the middle of a path and either end.
ZOOM_OCTAVES = 0.6
PAN_WIDTHS = 0.2
ROLL_RADIANS = 0.2
KEYSTONE = 0.3
EXPOSURE_STOPS = 1.0
WARMTH_STOPS = 0.38
BLUR_PIXELS = 1.3

# photograph -> scene -> (centre x, centre y, width of the middle view), as fractions of the photograph
SCENES = {
    "Picture_0B_by_freespace.jpg": {"fig": (0.58, 0.54, 0.46), "cracked-plaster": (0.17, 0.76, 0.26)},
    "Picture_1A_by_freespace.jpg": {
        "blue-brush": (0.17, 0.3, 0.3),
        "pink-brush": (0.46, 0.47, 0.3),
        "bristle-brush": (0.78, 0.48, 0.32),
        "paint-splashes": (0.2, 0.8, 0.28),
    },
    "Wine_by_Jakkub_Mede.jpg": {
        "wine": (0.44, 0.23, 0.55),
        "coffee-grinder": (0.79, 0.27, 0.28),
        "drum": (0.42, 0.61, 0.64),
        "loudspeaker": (0.12, 0.15, 0.25),
        "pallet-table": (0.68, 0.44, 0.36),
    },
    "aitzgorri_by_Aitzol_Berasategi.jpg": {
        "limestone-ridge": (0.52, 0.27, 0.36),
        "autumn-larches": (0.16, 0.45, 0.28),
        "fir-trees": (0.77, 0.55, 0.26),
        "meadow": (0.42, 0.73, 0.28),
    },
    "friends_by_Aitzol_Berasategi.jpg": {
        "red-spaniel": (0.41, 0.31, 0.42),
        "golden-spaniel": (0.58, 0.53, 0.42),
        "weathered-boards": (0.25, 0.76, 0.42),
        "rope": (0.72, 0.92, 0.3),
    },
    "life_by_Aitzol_Berasategi.jpg": {
        "cascade": (0.47, 0.66, 0.26),
        "boulders": (0.78, 0.75, 0.3),
        "tree-trunks": (0.83, 0.28, 0.28),
        "undergrowth": (0.2, 0.25, 0.3),
        "forest-stream": (0.54, 0.28, 0.22),
    },
    "picosdeeuropa_by_Aitzol_Berasategi.jpg": {
        "cloud": (0.2, 0.27, 0.33),
        "crag": (0.55, 0.33, 0.26),
        "snowfield": (0.83, 0.53, 0.3),
        "mountain-path": (0.24, 0.74, 0.38),
        "lone-stone": (0.78, 0.9, 0.16),
    },
    "seeding_by_Clements_Engelhardt.jpg": {"dandelion": (0.3, 0.35, 0.42), "seed-heads": (0.72, 0.55, 0.32)},
    "sunset_by_Aitzol_Berasategi.jpg": {
        "sunset": (0.5, 0.42, 0.38),
        "stone-table": (0.78, 0.76, 0.34),
        "moorland": (0.25, 0.72, 0.3),
    },
    "tmshre_riaphotographs_srgb8.png": {"tulips": (0.55, 0.5, 0.72)},
    "u76c0g_bliznaca_srgb8.png": {"blossom": (0.58, 0.5, 0.72)},
    "cvo9xd_keong_macan_srgb8.png": {"rocky-shore": (0.55, 0.68, 0.68)},
    "chelsea.png": {"cat": (0.5, 0.5, 0.68)},
    "coffee.png": {"espresso": (0.48, 0.45, 0.66)},
    "rocket.jpg": {"rocket": (0.5, 0.62, 0.62)},
    "hubble_deep_field.jpg": {"galaxies": (0.5, 0.5, 0.5)},
    "ihc.png": {"stained-tissue": (0.5, 0.5, 0.65)},
    "china.jpg": {"pagoda": (0.36, 0.48, 0.62)},
    "flower.jpg": {"dahlia": (0.48, 0.5, 0.62)},
}


def smooth_path(rng: np.random.Generator) -> np.ndarray:
    """One value a view, within -1..1: a stretch of a slow wave, so neighbouring views are alike."""
    phase = rng.choice([0, np.pi]) + rng.uniform(-0.6, 0.6)
    return rng.uniform(0.7, 1) * np.sin(phase + np.linspace(-1.2, 1.2, VIEWS))


def outline(width: float, roll: float, yaw: float, pitch: float) -> np.ndarray:
    """The corners of a view on the photograph, about its centre, for a turned and tilted camera."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [0.5, 0.5 * HEIGHT / WIDTH]
    corners /= 1 + corners @ [[yaw], [pitch]]
    return width * corners @ [[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]]


def photograph(photo: np.ndarray, centre: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The view with these corners, shrunk and moved as far as needed to stay on the photograph."""
    extent = np.array(photo.shape[1::-1]) - 1
    corners = corners * min(1, *(extent / np.ptp(corners, axis=0)))
    corners += np.clip(centre, -corners.min(axis=0), extent - corners.max(axis=0))
    size = WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), frame.astype(np.float32))
    view = cv2.warpPerspective(photo, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(view, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def develop(view: np.ndarray, exposure: float, warmth: float, blur: float) -> np.ndarray:
    """Changes the light and the focus, in linear light as a camera would."""
    light = (view / 255) ** 2.2
    gain = 2 ** (exposure + warmth * np.array([1, 0, -1]))
    light = gain * light / (1 + (gain - 1) * light)  # highlights roll off instead of burning out
    if blur > 0:
        light = cv2.GaussianBlur(light, (0, 0), blur)
    return np.rint(255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


def write_scene(photo: np.ndarray, scene: tuple[float, float, float], folder: Path) -> None:
    rng = np.random.default_rng([SEED, *folder.name.encode()])
    size = np.array(photo.shape[1::-1])
    centre, width = size * scene[:2], size[0] * scene[2]
    folder.mkdir(parents=True, exist_ok=True)
    steps = np.transpose([smooth_path(rng) for _ in range(9)])
    for number, (zoom, right, down, roll, yaw, pitch, exposure, warmth, blur) in enumerate(steps, 1):
        corners = outline(width * 2 ** (ZOOM_OCTAVES * zoom), ROLL_RADIANS * roll, KEYSTONE * yaw, KEYSTONE * pitch)
        view = photograph(photo, centre + PAN_WIDTHS * width * np.array([right, down / 2]), corners)
        view = develop(view, EXPOSURE_STOPS * exposure, WARMTH_STOPS * warmth, BLUR_PIXELS * blur)
        Image.fromarray(view).save(folder / f"{number:02}.jpg", quality=80, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unpacked", type=Path, help="the folder into which the Debian packages were unpacked")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    sources = [
        arguments.unpacked / "usr/share/backgrounds",
        arguments.unpacked / "usr/share/libjxl-testdata/external/wesaturate/500px",
        Path(str(files("skimage") / "data")),
        Path(str(files("sklearn") / "datasets/images")),
    ]
    paths = {path.name: path for source in sources for path in source.iterdir()}
    for name, scenes in SCENES.items():
        photo = load_image(paths[name])
        for group, scene in scenes.items():
            write_scene(photo, scene, arguments.output / group)


if __name__ == "__main__":
    main()
