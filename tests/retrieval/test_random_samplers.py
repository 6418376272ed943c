import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from retrieval.registry import BoxDescriptor, Sampler, find
from tests.retrieval.pictures import picture

both = pytest.mark.parametrize("name", ["rnd", "gauss"])


def sample(name, width, height, seed=0, **params):
    return find(Sampler, name).sample(np.empty((height, width, 3), np.uint8), np.random.default_rng(seed), **params)


@both
def test_the_papers_sizes_by_default(name):
    sides, counts = np.unique(sample(name, 640, 120)[:, 2], return_counts=True)
    assert (sides.tolist(), counts.tolist()) == ([40, 64, 92, 120], [150] * 4)


@both
def test_any_number_is_shared_evenly(name):
    assert np.unique(sample(name, 640, 480, patches=7)[:, 2], return_counts=True)[1].tolist() == [2, 2, 2, 1]


@both
@given(width=st.integers(1, 640), height=st.integers(1, 640), patches=st.integers(1, 50))
def test_boxes_are_usable_squares_inside_the_image(name, width, height, patches):
    boxes = sample(name, width, height, patches=patches)
    assert (boxes.shape, boxes.dtype) == ((patches, 4), np.int32)
    assert (boxes[:, :2] >= 0).all() and (boxes[:, :2] + boxes[:, 2:] <= (width, height)).all()
    assert (boxes[:, 2] == boxes[:, 3]).all() and boxes[:, 2].min() >= min(12, width, height)


@both
def test_the_seed_decides_the_boxes(name):
    assert (sample(name, 300, 200, seed=1) == sample(name, 300, 200, seed=1)).all()
    assert (sample(name, 300, 200, seed=1) != sample(name, 300, 200, seed=2)).any()


@pytest.mark.parametrize(("axis", "length"), [(0, 640), (1, 300)])
def test_centres_follow_their_distributions(axis, length):
    reach, sigma = (length - 120 + 1) / 2, length / 6
    laws = {"rnd": stats.uniform(-reach, 2 * reach), "gauss": stats.truncnorm(-reach / sigma, reach / sigma, 0, sigma)}
    for name, law in laws.items():
        boxes = sample(name, 640, 300, patches=10000)
        offsets = boxes[boxes[:, 2] == 120, axis] + 60 - length / 2
        assert stats.kstest(offsets, law.cdf).pvalue > 0.01


@both
@pytest.mark.parametrize("descriptor", ["scd", "cld", "ehd", "cedd"])
def test_a_thumbnail_gives_varied_patches(name, descriptor):
    boxes = sample(name, 32, 32)
    assert np.unique(boxes[:, 2]).tolist() == [12, 16, 20, 24]
    vectors = find(BoxDescriptor, descriptor).describe(picture("smooth", 32, 32), boxes)
    assert len(np.unique(vectors, axis=0)) > 200
