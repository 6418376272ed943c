"""Finds how large a collection's neighbourhoods are, without labels."""

from typing import NamedTuple

import numpy as np

from retrieval.neighbours import collection_neighbours
from retrieval.space import Space

WIDEST = 15
_DEPTH = 30
_PROMINENCE = 0.1


class Neighbourhood(NamedTuple):
    size: int
    """How many others an image should link to."""
    grouped: bool
    """Whether the images fall into small groups of about that many others, such as views of one object."""


def neighbourhood(space: Space) -> Neighbourhood:
    """In groups of g, lists of g − 1 others are nearly all reciprocal, and longer ones less so.

    Without such a peak the collection is a continuum, and the lists grow with the root of its size.
    """
    shares = reciprocal_shares(collection_neighbours(space, _DEPTH).rows)
    # A peak must stand clear of chance, which is larger in a small collection.
    needed = max(_PROMINENCE, 1 / np.sqrt(len(space)))
    sizes = np.arange(2, min(WIDEST, len(shares) - 1) + 1)  # pairs are more often copies than groups
    falls = np.array([shares[size - 1] - shares[size : 2 * size + 1].min() for size in sizes])
    if len(peaks := sizes[falls > needed]):
        return Neighbourhood(int(peaks[shares[peaks - 1].argmax()]), True)
    return Neighbourhood(int(np.clip(round(np.sqrt(len(space)) / 2), 2, WIDEST)), False)


def reciprocal_shares(lists: np.ndarray) -> np.ndarray:
    """For k = 1, 2, …: the share of the links to k nearest neighbours that are returned."""
    count, depth = lists.shape
    mutual_from = np.maximum(np.arange(depth), return_ranks(lists))
    return np.cumsum(np.bincount(mutual_from.ravel(), minlength=depth + 1)[:depth]) / (count * np.arange(1, depth + 1))


def return_ranks(lists: np.ndarray) -> np.ndarray:
    """Where each image stands in the list of each of its neighbours, from 0; the lists' length if nowhere."""
    ranks = np.full(lists.shape, lists.shape[1])
    own = np.arange(len(lists))[:, None]
    for rank in range(lists.shape[1]):
        ranks[lists[:, rank][lists] == own] = rank
    return ranks
