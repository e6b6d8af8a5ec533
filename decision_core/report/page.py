"""The shell of every page: one file, with no network, in which all text is escaped."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec import json

from decision_core.report import charts

_PAGES = files(__package__) / "pages"
_templates = Environment(
    loader=PackageLoader(__package__, "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["charts"] = charts


def render(
    template: str, title: str, scripts: tuple[str, ...] = (), data: object = None, **values: object
) -> str:
    """`template` extends `base.html`. Only `scripts` may run, and they find `data` in `DATA`."""
    script = "\n".join((_PAGES / name).read_text("utf-8") for name in scripts)
    script = script and f'"use strict";const DATA=JSON.parse(document.getElementById("data").text);\n{script}'
    return _templates.get_template(template).render(
        title=title,
        style=Markup((_PAGES / "style.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=Markup(json.encode(data).decode().replace("<", "\\u003c")),
        **values,
    )


def write_page(path: Path, page: str) -> None:
    """A file name that is not UTF-8 may appear in a page, and must not cost it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", errors="replace")
