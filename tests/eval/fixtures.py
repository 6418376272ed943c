"""Fixtures that the tests of the harness and of its commands share."""

import pytest

from retrieval import custom, register_descriptor, registry
from tests.eval.helpers import mean_colour, photos


@pytest.fixture(scope="session")
def small_photos(tmp_path_factory):
    """Five classes of six. Do not modify it."""
    return photos(tmp_path_factory.mktemp("small") / "photos")


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """Offers the descriptor `colour`, and forgets the methods that a test registers."""
    registry.methods(registry.Descriptor)
    monkeypatch.setattr(registry, "_METHODS", dict(registry._METHODS))
    monkeypatch.setattr(custom, "_own_names", set(custom._own_names))
    monkeypatch.delenv("CBIR_DATA", raising=False)
    register_descriptor("colour", mean_colour)
