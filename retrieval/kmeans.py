"""Lloyd's k-means from random starts, which cost far less than k-means++ and retrieve as well."""

from functools import partial

import numpy as np

from retrieval import parallel
from retrieval.jit import kernel
from retrieval.progress import track

ROUNDS = 10
_SCORES_PER_BLOCK = 250_000  # a block of scores stays in the processor's cache


def nearest_words(vectors: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """The row of the codebook that is nearest to each float32 vector, by Euclidean distance."""
    half_norms = np.einsum("ij,ij->i", codebook, codebook) / 2
    words = np.empty(len(vectors), np.intp)
    step = max(256, _SCORES_PER_BLOCK // len(codebook))
    for start in range(0, len(vectors), step):
        scores = vectors[start : start + step] @ codebook.T
        scores -= half_norms
        scores.argmax(axis=1, out=words[start : start + step])
    return words


@kernel
def sum_by_word(vectors: np.ndarray, words: np.ndarray, size: int) -> np.ndarray:
    """The (size, d) sums of the vectors that fell to each word."""
    sums = np.zeros((size, vectors.shape[1]), np.float32)
    for row in range(len(words)):
        total, vector = sums[words[row]], vectors[row]
        for column in range(len(vector)):
            total[column] += vector[column]
    return sums


def learn_codebook(sample: np.ndarray, size: int, seed: int) -> np.ndarray:
    """`size` float32 words. With fewer distinct vectors than that, the spare words repeat and are never used."""
    if not len(sample):
        return np.zeros((size, sample.shape[1]), np.float32)
    sample = sample.astype(np.float32)
    rng = np.random.default_rng(seed)
    codebook = sample[np.resize(rng.permutation(len(sample)), size)]
    if len(sample) <= size:
        return codebook
    work = parallel.blocks(sample, 2048)
    for _ in track(range(ROUNDS), f"Learning {size} words", [1] * ROUNDS):
        words = np.concatenate(list(parallel.run(partial(nearest_words, codebook=codebook), work)))
        counts = np.bincount(words, minlength=size)
        codebook = sum_by_word(sample, words, size) / np.maximum(counts, 1).astype(np.float32)[:, None]
        unused = counts == 0
        codebook[unused] = sample[rng.integers(len(sample), size=unused.sum())]
    return codebook
