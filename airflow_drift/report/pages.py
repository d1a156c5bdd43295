"""Templates into self-contained pages that can load nothing and run only their own scripts."""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from airflow_drift.core import formatting
from airflow_drift.core.findings import WORST_FIRST
from airflow_drift.report import formats
from airflow_drift.report.grouping import share_of_limit, worst_first


def _packed(parts: list[str]) -> str:
    """Markup for page.js to unpack when it is wanted. Thousands of features then still make a small page."""
    return base64.b64encode(zlib.compress(json.dumps(parts).encode())).decode()


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
_TEMPLATES.filters |= {
    "anchor": formats.anchor,
    "clip": formats.clip,
    "listing": formatting.listing,
    "moment": formats.moment,
    "number": formats.number,
    "judged": formats.judged,
    "packed": _packed,
    "plural": formatting.plural,
    "short_name": formats.short_name,
    "side_label": formats.side_label,
    "segment_name": formats.segment_name,
}
_TEMPLATES.globals |= {
    "WORST_FIRST": WORST_FIRST,
    "share_of_limit": share_of_limit,
    "worst_first": worst_first,
}


class Link(NamedTuple):
    """A link at the top of a page that Airflow serves."""

    text: str
    href: str
    opens_airflow: bool = False
    """If so, it leaves Airflow's frame, where it would show Airflow within Airflow."""


class AcceptForm(NamedTuple):
    action: str
    token: str


class Served(NamedTuple):
    """What a page has only when Airflow serves it."""

    links: Sequence[Link]
    form: AcceptForm | None = None
    """None if the viewer may not accept the run."""
    watch: tuple[str, str] | None = None
    """An address, and what it answers for as long as the page is current."""


def render_page(
    template: str, served: Served | None = None, *, with_charts: bool = False, **context: Any
) -> str:
    names = ["vendor/chart.umd.min.js", "charts.js", "page.js"] if with_charts else ["page.js"]
    scripts = [_asset(name) for name in [*names, *(["served.js"] if served else [])]]
    reach = "'self'" if served else "'none'"
    content_policy = (
        f"default-src 'none'; base-uri 'none'; form-action {reach}; connect-src {reach}; img-src data:; "
        f"style-src 'unsafe-inline'; script-src {' '.join(map(_fingerprint, scripts))}"
    )
    return _TEMPLATES.get_template(template).render(
        context, served=served, content_policy=content_policy, style=_asset("page.css"), scripts=scripts
    )


def in_frame(page: str) -> str:
    """For a notebook: the frame keeps the page's styles and scripts away from the notebook's."""
    return (
        '<iframe title="Drift report" sandbox="allow-scripts" style="width: 100%; height: 720px; border: 0" '
        f'srcdoc="{escape(page)}"></iframe>'
    )


@cache
def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(f"assets/{name}").read_text(encoding="utf-8"))


def _fingerprint(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
