"""The comparisons that the two papers make."""

from typing import NamedTuple

MAX_COMPARED = 4


class Story(NamedTuple):
    title: str
    question: str
    configs: list[str]


STORIES = (
    Story(
        "L1 against manifold ranking",
        "Does following chains of neighbours find views that are far from the query itself?",
        ["pud@l1", "pud@mr1"],
    ),
    Story(
        "Global against localised",
        "Is the same descriptor better on 600 patches than on the whole image?",
        ["cedd", "gauss-cedd/bow512/ltc@l2"],
    ),
    Story(
        "Random against keypoint sampling",
        "Does a keypoint detector choose better patches than chance does?",
        ["rnd-scd/bow512/ltc@l2", "gauss-scd/bow512/ltc@l2", "sift-scd/bow512/ltc@l2"],
    ),
    Story(
        "Small against large codebooks",
        "How much do more visual words buy?",
        ["gauss-scd/bow32/ltc@l2", "gauss-scd/bow512/ltc@l2", "gauss-scd/bow2048/ltc@l2"],
    ),
)
