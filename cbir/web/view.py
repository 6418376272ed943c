"""What a visitor is looking at. It is all in the address bar, so the server keeps no state for a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode

from retrieval.errors import InputError

MAX_FIELDS = 300
Change = str | int | float | Sequence[str] | None


@dataclass(frozen=True)
class View:
    fields: dict[str, list[str]]

    @classmethod
    def parse(cls, text: str) -> "View":
        try:
            return cls(parse_qs(text.removeprefix("?"), max_num_fields=MAX_FIELDS))
        except ValueError as error:
            raise InputError(f"A link may have {MAX_FIELDS} fields.") from error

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

    def changed(self, **changes: Change) -> "View":
        """None, or an empty value, removes a field."""
        lists = {
            name: [] if value in (None, "") else list(value) if isinstance(value, list | tuple) else [str(value)]
            for name, value in changes.items()
        }
        return View({name: values for name, values in (self.fields | lists).items() if values})

    def only(self, *names: str) -> "View":
        return View({name: self.fields[name] for name in names if name in self.fields})

    def link(self, **changes: Change) -> str:
        return "?" + urlencode(self.changed(**changes).fields, doseq=True, safe="/:@,")
