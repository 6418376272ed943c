"""Text files as editors and spreadsheets save them."""

import os
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from retrieval.errors import InputError

MAX_TEXT_BYTES = 500_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: str | os.PathLike[str]) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{Path(path).name} is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB.")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=inf)
    if not readings:
        raise InputError(f"{Path(path).name} is not a text file. Save it as UTF-8.")
    # They are ranked by how much they look like prose, which misjudges short tables. Valid UTF-8 is no accident.
    best = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset and b"\0" not in content)
    return str(best).removeprefix("\ufeff")
