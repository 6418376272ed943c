"""One file a descriptor, its kernel beside it."""
