"""Odd images and folders, through `Index` and through `cbir search --json`."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from cbir.cli import main
from retrieval import Index, registry
from retrieval.config import AUTO, descriptor_names
from retrieval.registry import BatchDescriptor, Ranker, StoredVectors
from tests.retrieval.pictures import picture

ELSEWHERE = {*registry.methods(BatchDescriptor), *registry.methods(StoredVectors)}
DESCRIPTORS = [name for name in descriptor_names() if name not in ELSEWHERE]
RANKERS = [name for name, ranker in registry.methods(Ranker).items() if not ranker.supervised]
RANKED = [AUTO, *(f"{features}@{ranker}" for features in ("pud", "pud+orb/bow32") for ranker in RANKERS)]
HEIC = Path(__file__).parents[1] / "retrieval/fixtures/turned.heic"


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def folder_of(tmp_path_factory, images):
    folder = tmp_path_factory.mktemp("photos")
    for name, image in images.items():
        save(image, folder / f"{name}.png")
    return folder


def flat(colour, width=40, height=30):
    return np.full((height, width, 3), colour, np.uint8)


@pytest.fixture
def search(capsys):
    def run(folder, query, config, k):
        capsys.readouterr()
        assert main(["search", str(folder), str(query), "-c", config, "-k", str(k), "--json"]) == 0
        return [(hit["id"], hit["score"]) for hit in json.loads(capsys.readouterr().out)]

    return run


@pytest.fixture(scope="module")
def outsiders(tmp_path_factory):
    """Queries that are in no folder."""
    images = {"scene": picture("smooth", 50, 40, seed=99), "dot": flat((9, 99, 199), 1, 1)}
    return sorted(folder_of(tmp_path_factory, images).iterdir())


@pytest.fixture(scope="module")
def degenerate(tmp_path_factory):
    images = {
        "black": flat(0),
        "white": flat(255),
        "red": flat((255, 0, 0)),
        "dot": flat((10, 200, 30), 1, 1),
        "row": picture("noise", 700, 1),
        "column": picture("noise", 1, 300),
        "strip": picture("smooth", 3000, 7),
        "ramp": np.broadcast_to(np.arange(48, dtype=np.uint8)[:, None], (48, 48, 3)).copy(),  # has no keypoint
        **{f"scene-{seed}": picture("few_colours", 36, 28, seed) for seed in range(14)},
    }
    return folder_of(tmp_path_factory, images)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return folder_of(tmp_path_factory, {f"copy-{number}": picture("few_colours", 24, 20) for number in range(40)})


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return folder_of(tmp_path_factory, {seed: picture("few_colours", 36, 28, seed) for seed in range(3)})


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    """No image has a keypoint, an edge or a colour difference."""
    return folder_of(tmp_path_factory, {level: flat(level) for level in (0, 128, 255)})


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return folder_of(tmp_path_factory, {"only": picture("few_colours", 36, 28)})


def assert_sound(folder, config, outsiders, search):
    """Finite scores, no repeated or phantom result, the top 5 a prefix of the top 20, and one answer both ways."""
    files = sorted(folder.iterdir())
    index = Index.build(folder, config)
    assert sorted(index.ids) == [file.name for file in files]
    for query in [*files[:5], *outsiders]:
        hits = index.search(query, k=20)
        ids, scores = [hit.id for hit in hits], [hit.score for hit in hits]
        assert len(set(ids)) == len(ids) == min(20, len(files)) and set(ids) <= set(index.ids)
        assert all(map(math.isfinite, scores)) and scores == sorted(scores, reverse=True)
        assert index.search(query, k=5) == hits[:5]
        if query in files:
            assert (folder / ids[0]).read_bytes() == query.read_bytes()
    assert search(folder, query, config, 10) == hits[:10]


@pytest.mark.parametrize("folder", ["degenerate", "copies", "three", "blank"])
@pytest.mark.parametrize("descriptor", DESCRIPTORS)
def test_every_descriptor_on_awkward_folders(descriptor, folder, outsiders, search, request):
    assert_sound(request.getfixturevalue(folder), descriptor, outsiders, search)


@pytest.mark.parametrize("folder", ["degenerate", "copies", "three", "blank", "single"])
@pytest.mark.parametrize("config", RANKED)
def test_every_ranker_on_awkward_folders(config, folder, outsiders, search, request):
    assert_sound(request.getfixturevalue(folder), config, outsiders, search)


@pytest.mark.parametrize("folder", ["three", "blank"])
@pytest.mark.parametrize("config", ["gauss-cedd/bow2048/ltc", "sift/bow2048/ntn@mr1", "surf/vlad64/whiten96@cosine"])
def test_more_words_than_patches(config, folder, outsiders, search, request):
    assert_sound(request.getfixturevalue(folder), config, outsiders, search)


def test_an_image_saved_in_any_way_finds_its_plain_copy(tmp_path, search):
    folder, queries = tmp_path / "photos", tmp_path / "queries"
    scenes = [picture("smooth", 96, 64, seed) for seed in range(14)]
    grey = Image.fromarray(scenes[0]).convert("L")
    turned = Image.Exif()
    turned[0x0112] = 6
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_green = srgb.replace(b"rXYZ", b"swap").replace(b"gXYZ", b"rXYZ").replace(b"swap", b"gXYZ")
    ways = {
        "turned.jpg": (scenes[1], np.rot90(scenes[1]), {"exif": turned}),
        "damaged-exif.jpg": (scenes[2], scenes[2], {"exif": b"Exif\0\0nonsense"}),
        "sixteen-bit.png": (grey, np.asarray(grey) * np.uint16(257), {}),
        "palette.gif": (scenes[3], scenes[3], {}),
        "one-bit.bmp": (grey.convert("1").convert("RGB"), grey.convert("1"), {}),
        "cmyk.jpg": (scenes[4], Image.fromarray(scenes[4]).convert("CMYK"), {}),
        "profile.png": (scenes[5], scenes[5][..., [1, 0, 2]], {"icc_profile": red_for_green}),
        "photo.avif": (scenes[6], scenes[6], {}),
        "photo.webp": (scenes[7], scenes[7], {}),
        "photo.ppm": (scenes[8], scenes[8], {}),
        "LOUD.JPEG": (scenes[9], scenes[9], {}),
        "really a png.jpg": (scenes[10], scenes[10], {"format": "PNG"}),
        "写真 фото é.tif": (scenes[11], scenes[11], {}),
    }
    for name, (plain, stored, options) in ways.items():
        save(plain, queries / f"{name}.png")
        save(stored, folder / name, **options)
    tifffile.imwrite(folder / "float.tif", np.float32(scenes[12] / 255), photometric="rgb")
    save(scenes[12], queries / "float.tif.png")
    shutil.copy(HEIC, folder / "phone.heic")
    corners = np.uint8([[(220, 30, 40), (30, 180, 60)], [(40, 60, 200), (240, 220, 50)]])
    save(corners.repeat(32, axis=0).repeat(48, axis=1), queries / "phone.heic.png")

    # CLD sees where the colours lie, so a wrong turn or a wrong colour space shows.
    stored, plain = Index.build(folder, "cld"), Index.build(queries, "cld")
    assert len(stored) == len(plain) == 15
    for name in stored.ids:
        assert stored.search(queries / f"{name}.png", k=1)[0].id == name
        [(found, _)] = search(queries, folder / name, "cld", 1)
        assert found == f"{name}.png"
        own, runner_up = plain.search(folder / name, k=2)
        assert 1 / own.score - 1 < (1 / runner_up.score - 1) / 2, name


def test_black_drawings_on_transparent_ground_differ(tmp_path, search):
    for name, ink in {"upright": np.s_[:, 20:28], "level": np.s_[20:28], "square": np.s_[8:40, 8:40]}.items():
        drawing = np.zeros((48, 48, 4), np.uint8)
        drawing[..., 3][ink] = 255
        save(drawing, tmp_path / f"{name}.png")
    first, second, _ = search(tmp_path, tmp_path / "level.png", "pud", 3)
    assert first == ("level.png", 1) and second[1] < 0.9


def test_clutter_is_ignored_and_broken_files_are_named(tmp_path, capsys):
    folder = tmp_path / "photos"
    names = ["a/1.jpg", "a/1.png", "b/1.jpg"]
    for seed, name in enumerate([*names, ".thumbnails/1.jpg", "a/.hidden.jpg", "__MACOSX/a/._1.jpg"]):
        save(picture("smooth", 60, 40, seed), folder / name)
    (folder / "a/loop").symlink_to(folder)
    broken = {"empty.jpg": b"", "cut.jpg": (folder / "a/1.jpg").read_bytes()[:800], "notes.txt": b"Buy film."}
    for name, content in broken.items():
        (folder / name).write_bytes(content)
    before = sorted(folder.rglob("*"))

    index = Index.build(folder)
    assert sorted(index.ids) == names and index.collection.skipped.keys() == broken.keys()
    for _ in ("built", "reused"):
        assert main(["search", str(folder), str(folder / "a/1.png"), "--json"]) == 0
        output = capsys.readouterr()
        ids = [hit["id"] for hit in json.loads(output.out)]
        assert ids[0] == "a/1.png" and sorted(ids) == names
        assert all(f"Skipped {name}: " in output.err for name in broken)
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty file"), (b"<html>", "not an image")]
)
def test_an_unreadable_query_gets_one_message(three, tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "query.jpg").write_bytes(content)
    assert main(["search", str(three), str(tmp_path / "query.jpg"), "--json"]) == 1
    output = capsys.readouterr()
    assert not output.out and output.err.count("\n") == 1 and f"query.jpg: {cause}" in output.err


def test_a_folder_without_an_image_gets_one_message(three, tmp_path, capsys):
    (tmp_path / "empty.jpg").touch()
    assert main(["search", str(tmp_path), str(three / "0.png"), "--json"]) == 1
    output = capsys.readouterr()
    assert not output.out and "no readable image" in output.err and "empty.jpg: empty file" in output.err
