"""What a visitor is looking at. It is all in the address bar, so the server keeps no state for a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qs, urlencode

from retrieval.errors import InputError

MAX_LENGTH = 16_000
type Change = str | int | float | Sequence[str] | None


@dataclass(frozen=True)
class View:
    fields: dict[str, list[str]]

    @classmethod
    def parse(cls, text: str) -> View:
        if len(text) > MAX_LENGTH:
            raise InputError(f"A link may have {MAX_LENGTH:,} characters.")
        return cls(parse_qs(text.removeprefix("?")))

    def get(self, name: str, default: str = "") -> str:
        return self.fields.get(name, [default])[0]

    def all(self, name: str) -> list[str]:
        return self.fields.get(name, [])

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        """A whole number, brought within bounds."""
        try:
            return min(max(int(self.get(name, str(default))), low), high)
        except ValueError:
            return default

    def changed(self, **changes: Change) -> View:
        """None, or an empty value, removes a field."""
        fields = self.fields | {name: _values(change) for name, change in changes.items()}
        return View({name: values for name, values in fields.items() if values})

    def only(self, *names: str) -> View:
        return View({name: self.fields[name] for name in names if name in self.fields})

    def link(self, **changes: Change) -> str:
        """The address of the `changed` view. A page has hundreds, so unchanged fields are encoded once."""
        parts = self._encoded | {name: _encode(name, _values(change)) for name, change in changes.items()}
        return "?" + "&".join(filter(None, parts.values()))

    @cached_property
    def _encoded(self) -> dict[str, str]:
        return {name: _encode(name, values) for name, values in self.fields.items()}


def _values(change: Change) -> list[str]:
    return [] if change in (None, "") else list(change) if isinstance(change, list | tuple) else [str(change)]


def _encode(name: str, values: list[str]) -> str:
    return urlencode({name: values}, doseq=True, safe="/:@,") if values else ""
