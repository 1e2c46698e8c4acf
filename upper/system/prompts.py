"""Render the templates in `prompts/`."""

import hashlib
import re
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


def without_marks(reply: str, prompt: str) -> str:
    """Return a reply without the prompt's quoting marks, which a small model copies as if they were words."""
    for tag in set(re.findall(r"^<([\w-]+-[0-9a-f]{6,})>$", prompt, re.MULTILINE)):
        mark = f"(?:{re.escape(tag)}|{tag.rpartition('-')[2]})"
        reply = re.sub(rf" ?(?:`<?/?{mark}>?`|<?/?{mark}>?)", "", reply)
    return reply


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
