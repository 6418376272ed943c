"""Rankers that sort by one distance."""

from retrieval import distances
from retrieval.registry import Ranker, register

for distance in distances.GENERAL:
    register(Ranker(name=distance.name, summary=f"Nearest first. {distance.summary}", distance=distance.name))
