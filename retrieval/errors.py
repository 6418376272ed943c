"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause, and front ends show it without a traceback."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> InputError:
    """An error that quotes a misspelt name and offers the nearest valid one."""
    choices = sorted(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.4)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if choices else " There are none."
    return InputError(f"Unknown {what} {name!r}.{hint}{listing}")
