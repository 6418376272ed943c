"""Bag of visual words (Sivic and Zisserman, 2003)."""

import numpy as np

from retrieval.registry import Encoder, Param, register


def count_words(vectors: np.ndarray, words: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    return np.bincount(words, minlength=len(codebook))


register(
    Encoder(
        name="bow",
        summary="Counts the patches nearest to each word of a k-means codebook.",
        size=Param("size", 512, "Words in the codebook", 1, 65536),
        offered=(32, 128, 512, 2048),
        encode=count_words,
    )
)
