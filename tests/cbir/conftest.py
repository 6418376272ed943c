from tests.eval.fixtures import own_registry  # noqa: F401
