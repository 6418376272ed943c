"""The templates, and the filters and tests that they use."""

from typing import Any

import jinja2

from cbir.web.jobs import Pending
from cbir.web.searching import asking, metric_names
from eval.metrics import metric_title
from eval.tables import figure
from retrieval.errors import InputError

_PER_QUERY = {"map": "AP", "anmrr": "NMRR"}


def render(template: str, **context: Any) -> str:
    return _environment.get_template(template).render(context)


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("cbir.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
_environment.globals["metric_names"] = metric_names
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
