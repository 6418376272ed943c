"""The templates with their filters and tests, and the files that pages draw on."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from cbir.web.jobs import Pending
from cbir.web.searching import asking, metric_names
from eval.locations import demo_folder
from eval.metrics import metric_title
from eval.plots import COLOURS
from eval.tables import figure
from retrieval.errors import InputError

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
CREDITS = demo_folder().with_name("CREDITS.md")
_PER_QUERY = {"map": "AP", "anmrr": "NMRR"}


def render(template: str, **context: Any) -> str:
    return _environment.get_template(template).render(context)


def style_sheet() -> str:
    return "".join(sheet.read_text("utf-8") for sheet in sorted(STATIC.glob("*.css")))


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("cbir.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
_environment.globals |= {"metric_names": metric_names, "colours": COLOURS}
_environment.filters |= {
    "asking": asking,
    "count": "{:,}".format,
    "duration": _duration,
    "figure": figure,
    "metric": lambda name, per_query=False: (per_query and _PER_QUERY.get(name)) or metric_title(name),
}
_environment.tests |= {
    "pending": lambda outcome: isinstance(outcome, Pending),
    "failed": lambda outcome: isinstance(outcome, InputError),
    "ready": lambda outcome: outcome is not None and not isinstance(outcome, Pending | InputError),
}
