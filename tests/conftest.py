import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.eval.fixtures import small_photos  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """Keeps the tests away from the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("empty-cache")
    monkeypatch.setenv("CBIR_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party benchmarks and reference vectors."""
    folder = os.environ.get("CBIR_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CBIR_TEST_DATA does not name a folder of benchmark data")
    return Path(folder).resolve()
