"""RootSIFT at 256 pixels, where the large keypoints that survive a change of view are cheap to find."""

import numpy as np

from retrieval.descriptors.common_size import MAX_ZOOM, SIDE, at_common_size, placed_in
from retrieval.descriptors.opencv_features import sift
from retrieval.registry import LocalDescriptor, Patches, register


def quick_sift(image: np.ndarray) -> Patches:
    """128 values for each of at most 600 keypoints."""
    tiny = MAX_ZOOM * max(image.shape[:2]) < SIDE  # `sift` enlarges these by itself
    small = image if tiny else at_common_size(image)
    return placed_in(image, small, *sift(small, keypoints=600, root=1))


register(
    LocalDescriptor(name="quicksift", summary="RootSIFT keypoints of the image at 256 pixels", describe=quick_sift)
)
