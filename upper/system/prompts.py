"""Render the templates in `prompts/`."""

import hashlib
from functools import cache
from typing import TYPE_CHECKING, Any

from upper.system.bundled import bundled
from upper.system.secrets import redact
from upper.system.text import clip

if TYPE_CHECKING:
    from jinja2 import Environment


def quote(text: object, label: str = "data") -> str:
    """Fence text that is not ours. The tag ends in a hash of the text, which the text cannot contain."""
    body = str(text)
    tag = f"{label}-{hashlib.sha256(body.encode(errors='replace')).hexdigest()[:6]}"
    while tag in body:
        tag += hashlib.sha256(tag.encode()).hexdigest()[:6]
    return f"<{tag}>\n{body.rstrip()}\n</{tag}>"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(bundled("prompts"))
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(quote=quote, clip=clip)
    return environment


def render(template: str, /, **values: Any) -> str:
    """`prompts/<template>.md`, with secrets masked. Pass foreign text through the `quote` filter."""
    return redact(_environment().get_template(f"{template}.md").render(values)).strip()
