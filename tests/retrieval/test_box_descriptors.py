import json

import numpy as np
import pytest
from PIL import Image

from retrieval.descriptors.fuzzy_colour import weigh_colours
from retrieval.errors import InputError
from retrieval.registry import BoxDescriptor, Distance, find
from retrieval.samplers.random import sample_uniform
from tests.retrieval.box_oracles import ORACLES, cedd_colours
from tests.retrieval.pictures import KINDS, picture, whole


@pytest.fixture(params=ORACLES)
def descriptor(request):
    return find(BoxDescriptor, request.param)


def cropped_vectors(descriptor, image, boxes):
    crops = [image[y : y + height, x : x + width] for x, y, width, height in boxes]
    return np.concatenate([descriptor.describe(crop, whole(crop)) for crop in crops])


def test_reference_vectors_match(descriptor, real_data):
    expected = json.loads((real_data / "golden" / "expected.json").read_text())[descriptor.name]
    images = {name: np.asarray(Image.open(real_data / "golden" / "images" / name).convert("RGB")) for name in expected}
    usable = {name: image for name, image in images.items() if min(image.shape[:2]) >= descriptor.min_side}
    assert len(usable) >= len(expected) - 1
    for name, image in usable.items():
        assert descriptor.describe(image, whole(image))[0].tolist() == expected[name], name


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [(12, 13), (39, 57), (123, 41), (245, 163)])
def test_matches_the_literal_definition(descriptor, kind, size):
    image = picture(kind, *size, seed=size[0])
    assert descriptor.describe(image, whole(image))[0].tolist() == ORACLES[descriptor.name](image)


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (255, 255, 255), (255, 0, 0), (0, 0, 255), (0, 255, 0)])
def test_flat_images_of_the_smallest_size(descriptor, colour):
    image = np.full((descriptor.min_side, descriptor.min_side, 3), colour, np.uint8)
    assert descriptor.describe(image, whole(image))[0].tolist() == ORACLES[descriptor.name](image)


@pytest.mark.parametrize("kind", KINDS)
def test_any_box_equals_its_crop(descriptor, kind):
    image, rng = picture(kind, 403, 301), np.random.default_rng(1)
    sizes = rng.integers(descriptor.min_side, (404, 302), (40, 2))
    rectangles = np.hstack([rng.integers(0, (404, 302) - sizes), sizes])
    boxes = np.vstack([rectangles, sample_uniform(image, rng, 100), whole(image)]).astype(np.int32)
    np.testing.assert_array_equal(descriptor.describe(image, boxes), cropped_vectors(descriptor, image, boxes))


def test_scd_counts_survive_a_map_taller_than_its_counters():
    scd = find(BoxDescriptor, "scd")
    image = np.full((9000, 16, 3), 200, np.uint8)
    image[8100::3] = (250, 10, 30)
    boxes = np.array([(0, y, 16, 1000) for y in range(0, 8001, 200)], np.int32)
    np.testing.assert_array_equal(scd.describe(image, boxes), cropped_vectors(scd, image, boxes))


def test_cedd_sums_survive_a_box_with_more_blocks_than_32_bits_hold():
    image = np.zeros((10_000, 12, 3), np.uint8)
    image[:2000, ::2] = 60
    assert find(BoxDescriptor, "cedd").describe(image, whole(image))[0].tolist() == ORACLES["cedd"](image[::100])


@pytest.mark.parametrize("size", [(12, 20_000), (20_000, 12)])
def test_ehd_finds_no_edges_in_a_box_thinner_than_its_blocks(size):
    image = picture("noise", *size)
    assert not find(BoxDescriptor, "ehd").describe(image, whole(image)).any()


def test_cedd_colour_weights_before_quantisation():
    colours = np.random.default_rng(0).integers(0, 256, (3000, 3))
    weights = np.empty((10, len(colours)), np.int32)
    weigh_colours((colours @ (1, 2**8, 2**16)).astype(np.uint32), weights)
    for colour, (*values, hue) in zip(colours.tolist(), weights.T, strict=True):
        found = np.zeros(24)
        np.add.at(found, [0, 1, 2, *(3 + (3 * hue + np.arange(6)) % 21)], values)
        assert np.allclose(found / (1560 * 120), cedd_colours(*colour)), colour


def test_no_boxes_give_no_rows(descriptor):
    vectors = descriptor.describe(picture("noise", 20, 20), np.empty((0, 4), np.int32))
    assert vectors.shape == (0, {"scd": 256, "cld": 33, "ehd": 80, "cedd": 144}[descriptor.name])
    assert vectors.dtype == (np.int16 if descriptor.name == "scd" else np.uint8)


def test_boxes_outside_the_image_or_too_small_are_refused(descriptor):
    image = picture("noise", 30, 20)
    for box in [(-1, 0, 12, 12), (19, 0, 12, 12), (0, 9, 12, 12), (0, 0, 12, descriptor.min_side - 1)]:
        with pytest.raises(InputError, match="inside the 30×20 image"):
            descriptor.describe(image, np.array([box], np.int32))


def test_cld_distance_by_hand():
    vectors = np.zeros((3, 33), np.float32)
    vectors[1, [0, 20]] = 2, 1  # Y: √(2·4 + 1)
    vectors[2, [21, 22, 27]] = 2, 1, 5  # Cb: √(2·4 + 1), and Cr: √(4·25)
    pairwise = find(Distance, "cld").pairwise
    np.testing.assert_allclose(pairwise(vectors[:2], vectors), [[0, 3, 13], [3, 0, 16]], rtol=1e-6)
    with pytest.raises(InputError, match="33 values"):
        pairwise(vectors[:, :5], vectors[:, :5])


def test_tanimoto_distance():
    vectors = np.random.default_rng(0).integers(0, 8, (9, 144)).astype(np.float32)
    shares = vectors / vectors.sum(axis=1, keepdims=True, dtype=float)
    expected = [[100 * (1 - p @ q / (p @ p + q @ q - p @ q)) for q in shares] for p in shares[:4]]
    pairwise = find(Distance, "tanimoto").pairwise
    np.testing.assert_allclose(pairwise(vectors[:4], vectors), expected, atol=1e-4)
    assert not pairwise(vectors, vectors).diagonal().any()
    vectors[0] = 0
    np.testing.assert_allclose(pairwise(vectors[:1], vectors[:2]), [[0, 100]], rtol=1e-6)
