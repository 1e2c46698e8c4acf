"""Files that the instructions point to, and that are not there."""

import difflib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import unquote

from upper.skill.lint.mentions import means_own_file
from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, is_sample, line_at
from upper.skill.model import SKILL_FILE

_NOT_PROSE = re.compile(r"```[^\n]{1,1000}?```|``[^\n]{1,1000}?``|`[^`\n]+`|<!--[\s\S]{0,5000}?-->")
# Not after a dot, where it is the slash of `..\..\a.md`.
_ESCAPE = re.compile(r"(?<!\.)\\([!-/:-@\[-`{-~])")
_LINK = re.compile(
    r"""\](?<!\\\])\( *(?:<([^<>\n]+)>|((?:[^\s()]++|\([^\s()]*\)){1,9}))(?: +["'][^\n)]*)? *\)"""
    r"""|\n {0,3}\[[^\]^\n]+\]: +(\S+) *(?:"[^\n]*)?(?=\n|\Z)"""
)
_ROOT_VARIABLE = r"\{baseDir\}/|\$\{?(?:CLAUDE_)?SKILL_(?:DIR|ROOT)\}?/"
_MENTION = re.compile(
    r"(?:references?|scripts|assets|templates)/[\w./-]{0,150}\w\.[A-Za-z]\w{0,5}(?![\w/*{<-]|\.\w)", re.ASCII
)
_FROM_ROOT = re.compile(rf"(?:(?<![\w/.~}}>-])(?:\./)?|{_ROOT_VARIABLE})\Z", re.ASCII)
_PLACEHOLDER = re.compile(
    r"[{}<>*$|\[\]…]|\.\.\.|path/to|filename\.|xxx|YYYY|NNN|^www\.|^[\w-]+\.(?:com|org|io|net)(?:/|$)"
)


@dataclass(frozen=True)
class Reference:
    file: str
    start: int
    written: str
    is_link: bool
    """Else a path named in prose or in a command, which may be the user's file and not the skill's."""

    @cached_property
    def path(self) -> str:
        written = _ESCAPE.sub(r"\1", self.written)
        return unquote(re.sub(rf"^(?:{_ROOT_VARIABLE})|[#?].*|:\d+(?:-\d+)?$", "", written))

    @cached_property
    def places(self) -> list[str]:
        """Authors write paths from the file and from the skill root, and agents follow both."""
        return [posixpath.normpath(posixpath.join(base, self.path)) for base in (posixpath.dirname(self.file), "")]


def check_links(target: Target) -> Iterator[Finding]:
    seen: set[tuple[str, str]] = set()
    for reference in broken_references(target):
        if (reference.file, reference.path) not in seen:
            seen.add((reference.file, reference.path))
            rule, verb = ("link_missing", "links to") if reference.is_link else ("file_missing", "names")
            near = _nearest(target, reference)
            yield finding(
                rule,
                reference.file,
                line_at(target.texts[reference.file], reference.start),
                f"it {verb} `{reference.path}`, which does not exist",
                near and f"Did you mean `{near}`?",
            )


def broken_references(target: Target) -> Iterator[Reference]:
    """In SKILL.md and the pages that it leads to, which are what an agent reads."""
    pages = [SKILL_FILE]
    for page in pages:
        for reference in _references(target, page):
            found = next((place for place in reference.places if target.exists(place)), None)
            if found is None:
                yield reference
            elif found.endswith(".md") and found in target.texts and found not in pages and not is_sample(found):
                pages.append(found)


def _references(target: Target, page: str) -> Iterator[Reference]:
    """A link that works is given only once."""
    text = target.texts[page]
    linked: set[str] = set()
    sound: set[str] = set()
    for match in _LINK.finditer(text) if "](" in text or "]: " in text else ():
        group = match.lastindex or 0
        if match[group] in sound:
            continue
        reference = Reference(page, match.start(group), match[group], is_link=True)
        if _names_a_file(reference.path) and _counts_as_link(target, reference):
            linked.update(reference.places)
            if reference.places[0] in target.files:
                sound.add(reference.written)
            yield reference
    for match in _MENTION.finditer(text):
        if match[0] in linked:
            continue
        start = text.rfind("\n", 0, match.start()) + 1
        before = text[max(start, match.start() - 200) : match.start()]
        if not _FROM_ROOT.search(before) or _PLACEHOLDER.search(match[0]):
            continue
        if match[0] in target.files or (page == SKILL_FILE and means_own_file(target, match[0], before)):
            yield Reference(page, match.start(), match[0], is_link=False)


def _counts_as_link(target: Target, reference: Reference) -> bool:
    """Not one that a sample of code only shows. Parsing is slow, so it waits for a link that leads nowhere."""
    if reference.places[0] in target.files or any(map(target.exists, reference.places)):
        return True
    return _prose(target.texts[reference.file]).startswith(reference.written, reference.start)


def _names_a_file(path: str) -> bool:
    """Not an address, a site's own page, or the `(url)` of a template."""
    if re.match(r"[A-Za-z][\w+.-]*:|[/~@]", path) or _PLACEHOLDER.search(path):
        return False
    return bool(re.search(r"\w\.[A-Za-z]\w{0,7}$|\w/$", path))


@lru_cache(maxsize=1)
def _prose(text: str) -> str:
    """With code and comments blanked out, so that every offset stays the same."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    for token in MarkdownIt().disable(["inline", "html_block"]).parse(text.replace("\r", " ")):
        if token.type in ("fence", "code_block") and token.map:
            for number in range(*token.map):
                lines[number] = " " * len(lines[number])
    return _NOT_PROSE.sub(lambda span: " " * len(span[0]), "\n".join(lines))


def _nearest(target: Target, reference: Reference) -> str | None:
    wanted = reference.places[0]
    same_name = [path for path in target.files if path.rpartition("/")[2] == wanted.rpartition("/")[2]]
    close = same_name if len(same_name) == 1 and not wanted.startswith("..") else []
    return target.respelt(wanted) or next(iter(close or difflib.get_close_matches(wanted, target.files, 1, 0.9)), None)
