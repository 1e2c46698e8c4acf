"""A Markdown file whose frontmatter holds settings, and whose body is a prompt, a pattern or an answer."""

from dataclasses import dataclass

from upper.skill.document import Node, parse_yaml
from upper.suite.loading import Loading, Source
from upper.system.errors import UpperError
from upper.system.text import read_text


@dataclass(frozen=True)
class Page:
    source: Source
    """The frontmatter."""
    body: str


def read_page(loading: Loading, path: str) -> Page | None:
    """Return None, with an error reported, if the file cannot be read."""
    try:
        header, body = _split(read_text(loading.locate(path)))
        root = parse_yaml(header) or Node({}, 1)
    except UpperError as error:
        loading.report("error", error.message, path, error.line)
        return None
    return Page(Source(loading, path, header, root), body.strip())


def _split(text: str) -> tuple[str, str]:
    """The header keeps the file's line numbers."""
    lines = text.split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if lines[first].strip() != "---":
        return "", text
    for last in range(first + 1, len(lines)):
        if lines[last].rstrip() == "---":
            header = [""] * (first + 1) + lines[first + 1 : last]
            return "\n".join(header) + "\n", "\n".join(lines[last + 1 :])
    raise UpperError("the frontmatter is never closed; end it with a `---` line", line=first + 1)
