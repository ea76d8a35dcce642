"""Lays a report out as one file, with its styles, scripts and security policy inside."""

import base64
import hashlib
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import jinja2

from outpace import __version__
from outpace.report.document import Report
from outpace.specs.kinds import JobRequest

ASSETS = Path(__file__).parent / "assets"


def as_html(report: Report, request: JobRequest, data_name: str | None) -> str:
    """The report as one page that needs no other file."""
    data = request.data
    return _template().render(
        report=report,
        data_name=data_name or data.dataset,
        request=request.model_dump_json(indent=2, exclude_none=True),
        version=__version__,
        style=_style(),
        scripts=_scripts(),
        policy=security_policy(),
    )


def security_policy(*, own_files: bool = False) -> str:
    """A Content-Security-Policy that runs a report's own scripts, and loads nothing.

    A page that frames a report passes its policy on, so it takes this one with `own_files`.
    plotly sets style attributes, which can load nothing here.
    """
    scripts, styles = _inline_sources()
    own = "'self' " if own_files else ""
    return (
        f"default-src 'none'; script-src {own}{scripts}; style-src {own}{styles}; "
        f"style-src-attr 'unsafe-inline'; img-src {own}data:; base-uri 'none'; form-action 'none'"
    )


@cache
def _inline_sources() -> tuple[str, str]:
    """The hashes of the scripts and of the styles. They are the same in every report."""
    # plotly adds an empty style sheet, which it then fills, and one for its maps.
    added = ["", *re.findall(r"textContent=`(\.maplibregl[^`]*)`", _scripts()[0])]
    return " ".join(map(_hash, _scripts())), " ".join(map(_hash, [_style(), *added]))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


@cache
def _scripts() -> list[str]:
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return [Path(str(each)).read_text("utf-8") for each in (plotly, ASSETS / "report.js")]


@cache
def _style() -> str:
    return "".join((ASSETS / name).read_text("utf-8") for name in ("theme.css", "report.css"))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")
