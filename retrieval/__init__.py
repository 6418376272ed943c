"""Pixels in, ranked lists out. This package knows nothing of ground truth or of any front end."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retrieval.custom import register_descriptor, register_model, register_vectors
    from retrieval.description import describe
    from retrieval.errors import InputError
    from retrieval.images import load_image
    from retrieval.index import Hit, Index

__version__ = "0.1.0"
__all__ = [
    "Hit",
    "Index",
    "InputError",
    "describe",
    "load_image",
    "register_descriptor",
    "register_model",
    "register_vectors",
]

_HOMES = {
    "Hit": "index",
    "Index": "index",
    "InputError": "errors",
    "describe": "description",
    "load_image": "images",
    "register_descriptor": "custom",
    "register_model": "custom",
    "register_vectors": "custom",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `cbir --help` pays for neither NumPy nor Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'retrieval' has no attribute {name!r}")
    return getattr(import_module(f"retrieval.{_HOMES[name]}"), name)
