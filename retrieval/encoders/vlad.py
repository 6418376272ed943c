"""Vector of locally aggregated descriptors (Jégou et al., 2010; Arandjelović and Zisserman, 2013)."""

import numpy as np

from retrieval.kmeans import sum_by_word
from retrieval.norms import signed_root, unit_rows
from retrieval.registry import Encoder, Param, register


def sum_residuals(vectors: np.ndarray, words: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """(words × d,): summed residuals, square-rooted, scaled to unit length for each word and then as a whole."""
    residuals = sum_by_word(vectors - codebook[words], words, len(codebook))
    return unit_rows(unit_rows(signed_root(residuals)).reshape(1, -1))[0]


register(
    Encoder(
        name="vlad",
        summary="Sums how the patches differ from their nearest word.",
        size=Param("size", 64, "Words in the codebook", 1, 512),
        offered=(16, 64),
        encode=sum_residuals,
    )
)
