"""HTML in which whatever is not `Markup` stays text."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from string import Template
from typing import Any


class Markup(str):
    """HTML that we made."""


def markup(content: Any) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, list) and all(isinstance(part, Markup) for part in content):
        return Markup("".join(content))
    return Markup(escape(str(content).encode(errors="backslashreplace").decode()))  # a file's name may be no Unicode


def element(tag: str, content: Any = "", **attributes: Any) -> Markup:
    listed = "".join(
        f' {"data-verdict" if name == "verdict" else name}="{markup(value)}"' for name, value in attributes.items()
    )
    return Markup(f"<{tag}{listed}>{markup(content)}</{tag}>")


def table(rows: Iterable[Sequence[Any]], columns: Sequence[str] = ()) -> Markup:
    """Nothing, if there are no rows."""
    body = [element("tr", [element("td" if n else "th", cell) for n, cell in enumerate(row)]) for row in rows]
    head = [element("thead", element("tr", [element("th", name) for name in columns]))] if columns else []
    return element("table", head + body) if body else Markup()


@cache
def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def document(title: str, template: str, script: str = "", **parts: Any) -> str:
    """A page that can load nothing from elsewhere, and run no script but this one."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = Template(asset(template)).substitute({name: markup(part) for name, part in parts.items()})
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'\">\n"
        f"{element('title', f'{title} · clearfringe')}\n<style>{asset('page.css')}</style>\n"
        f'{element("h1", title)}\n{body}<script type="module">{script}</script>\n</html>\n'
    )
