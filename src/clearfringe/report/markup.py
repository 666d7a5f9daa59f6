"""Pages from the Jinja templates in templates/, each one file with its styles and its script inside.

Whatever a template is given stays text, and a page can run no script but its own.
"""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from clearfringe.report.caching import page_cache
from clearfringe.report.digits import held, significant
from clearfringe.results.wording import percent

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


def render(template: str, **values: Any) -> str:
    """The page of a template that extends base.html."""
    page = _environment().get_template(template).render(values)
    return page.encode(errors="backslashreplace").decode()  # a file's name may be no Unicode


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        bytecode_cache=page_cache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"stylesheet": _stylesheet, "bundle": _bundle}
    environment.filters |= {"held": held, "significant": significant, "percent": percent, "sha256": _sha256}
    return environment


@cache
def _asset(folder: str, name: str) -> str:
    return (files(__package__) / folder / name).read_text("utf-8")


def _stylesheet(name: str) -> str:
    return _asset("styles", name)


@cache
def _bundle(main: str) -> str:
    """A module of scripts/ after all that it imports, since a single file has nowhere to import from.

    The modules then share one scope, so no two may declare the same name.
    """
    sources: dict[str, str] = {}

    def gather(name: str) -> None:
        source = _asset("scripts", name)
        for imported in _IMPORT.findall(source):
            if imported not in sources:
                gather(imported)
        sources[name] = _IMPORT.sub("", source)

    gather(main)
    return "\n".join(sources.values())


def _sha256(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
