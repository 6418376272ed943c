"""One measurement, with the peer that it stands beside and its target."""

from dataclasses import dataclass
from typing import Any

COLUMNS = ("work", "figure", "peer", "peer's figure", "ratio", "target", "verdict")


@dataclass(frozen=True)
class Row:
    """Lower figures are better. A row has one of the two kinds of target, or none."""

    work: str
    figure: float
    peer: str = ""
    peer_figure: float | None = None
    speedup: float | None = None
    """The target: the peer's figure is at least this many times ours."""
    at_most: float | None = None
    """The target: our figure is at most this many times the peer's or, with no peer, at most this."""
    unit: str = "s"
    """Of both figures."""

    @property
    def ratio(self) -> float | None:
        """The peer's figure over ours where the target is a speed-up, and otherwise ours over the peer's."""
        if self.peer_figure is None:
            return None
        return self.peer_figure / self.figure if self.speedup else self.figure / self.peer_figure

    @property
    def met(self) -> bool | None:
        judged = self.figure if self.ratio is None else self.ratio
        if self.speedup:
            return bool(judged >= self.speedup)
        return None if self.at_most is None else bool(judged <= self.at_most)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"ratio": self.ratio, "met": self.met}

    def cells(self) -> tuple[str, ...]:
        """The text under `COLUMNS`."""
        if self.speedup:
            target = f"at least {self.speedup:g}× as fast"
        elif self.at_most is None:
            target = ""
        else:
            target = f"at most {self.at_most:g}×" if self.peer else f"at most {self._text(self.at_most)}"
        return (
            self.work,
            self._text(self.figure),
            self.peer,
            "" if self.peer_figure is None else self._text(self.peer_figure),
            "" if self.ratio is None else f"{_rounded(self.ratio)}× {'as fast' if self.speedup else 'as much'}",
            target,
            {None: "", True: "met", False: "MISSED"}[self.met],
        )

    def _text(self, figure: float) -> str:
        if self.unit == "s" and figure < 1:
            return f"{_rounded(1000 * figure)} ms"
        return f"{_rounded(figure)} {self.unit}".strip()


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
