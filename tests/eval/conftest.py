from tests.eval.fixtures import own_registry, small_photos  # noqa: F401
