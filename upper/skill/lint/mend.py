"""The fixes that need no judgement. Each changes as few characters as it can."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from urllib.parse import quote

from upper.skill.document import parse_json, quote_value
from upper.skill.frontmatter import read_frontmatter
from upper.skill.lint import Finding, lint_skill
from upper.skill.lint.links import broken_references
from upper.skill.lint.target import Target, key_line, read_target
from upper.skill.manifest import MANIFEST_FILE
from upper.skill.model import SKILL_FILE
from upper.skill.read import parse_skill
from upper.skill.snapshot import File
from upper.system.files import inside, write_atomic

_MAX_QUOTED_VALUES = 50
_KEY_AND_VALUE = re.compile(r"\s*[\w.-]+:[ \t]+(?=\S)")

Edits = Iterator[tuple[str, str]]
"""Files and their new text."""


def mend_skill(root: Path, ignored: Collection[str] = ()) -> list[Finding]:
    """Changes the user's files, and returns the findings that are gone."""
    mended: list[Finding] = []
    findings = lint_skill(root)
    for rules, mend in _MENDERS:
        before = [each for each in findings if each.rule in rules and each.rule not in ignored]
        if before and _write(root, dict(mend(read_target(root, None)))):
            findings = lint_skill(root)
            left = {(each.file, each.message) for each in findings}
            mended += [each for each in before if (each.file, each.message) not in left]
    return mended


def _write(root: Path, texts: dict[str, str]) -> bool:
    """A link to a file outside the skill is not ours to change."""
    paths = {path: text for name, text in texts.items() if (path := inside(root, name))}
    for path, text in paths.items():
        write_atomic(path, File(path.read_bytes()).with_text(text).data)
    return bool(paths)


def _frontmatter(target: Target) -> Edits:
    """Only if that makes it valid, and it then says what upper already read."""
    text = re.sub(r"\A\s+(?=---\s*\n)", "", target.texts[SKILL_FILE])
    for _ in range(_MAX_QUOTED_VALUES):
        errors = [each for each in read_frontmatter(text, SKILL_FILE).problems if each.severity == "error"]
        if not errors:
            skill = parse_skill(text, target.home.name)
            if skill.description.startswith(target.skill.description) and skill.name == target.skill.name:
                yield SKILL_FILE, text
            return
        if (quoted := _quoted_at(text.split("\n"), errors[0].line or 1)) is None:
            return
        text = "\n".join(quoted)


def _quoted_at(lines: list[str], line: int) -> list[str] | None:
    """Quote the value on this line, or the one above that runs on to it: whichever moves the error past the line."""
    for index in range(line - 1, 0, -1):
        if (key := _KEY_AND_VALUE.match(lines[index])) and _may_be_text(lines[index][key.end() :]):
            quoted = quote_value(lines, index, key.end())
            problems = read_frontmatter("\n".join(quoted), SKILL_FILE).problems
            if not any(each.severity == "error" and index < (each.line or 1) <= line for each in problems):
                return quoted
        if lines[index][:1].strip():
            break
    return None


def _may_be_text(value: str) -> bool:
    """An open bracket or quote is a mistake of another kind, and a block is text already."""
    balanced = value.count("[") == value.count("]") and value.count("{") == value.count("}")
    unclosed = value[0] in "'\"" and value.count(value[0]) == 1
    return balanced and not unclosed and not re.fullmatch(r"[|>][-+\d]*\s*", value)


def _argument_hint(target: Target) -> Edits:
    """`[city]` is meant as text, though YAML reads a list."""
    if not isinstance(target.skill.frontmatter.get("argument-hint"), list):
        return
    lines = target.texts[SKILL_FILE].split("\n")
    index = key_line(target.texts[SKILL_FILE], "argument-hint") - 1
    key = _KEY_AND_VALUE.match(lines[index])
    if key and lines[index].rstrip().endswith("]"):
        yield SKILL_FILE, "\n".join(quote_value(lines, index, key.end()))


def _name(target: Target) -> Edits:
    """The folder's name, if that is a valid one."""
    text, name = target.texts[SKILL_FILE], target.home.name
    head, body = text.removesuffix(target.skill.body), target.skill.body
    value = (
        name if name[0].isalpha() and name not in ("true", "false", "null", "yes", "no", "on", "off") else f'"{name}"'
    )
    if "name" in target.skill.frontmatter:
        head = re.sub(r"(?m)^name:.*?(?=[ \t]+#|$)", lambda _: f"name: {value}", head, count=1)
    else:
        head = head.replace("\n", f"\nname: {value}\n", 1)
    skill = parse_skill(head + body, name)
    if skill.frontmatter.get("name") == name and not any("name" in each.message for each in skill.problems):
        yield SKILL_FILE, head + body


def _manifest_name(target: Target) -> Edits:
    text = target.texts[MANIFEST_FILE]
    manifest = parse_json(text)
    if manifest and (node := manifest.get("name")) and target.skill.frontmatter.get("name") == target.home.name:
        yield MANIFEST_FILE, text[: node.start] + json.dumps(target.skill.name) + text[node.end :]


def _paths(target: Target) -> Edits:
    """Those that differ from a file's only in case or slashes. The last goes first, so that offsets hold."""
    texts = dict(target.texts)
    for reference in sorted(broken_references(target), key=lambda each: -each.start):
        written = re.sub(r"[#?].*", "", reference.written)
        for base, place in zip((posixpath.dirname(reference.file), ""), reference.places, strict=True):
            if real := target.respelt(place):
                path = posixpath.relpath(f"/{real}", f"/{base}")
                path = ("./" if written.startswith("./") else "") + (quote(path) if "%" in written else path)
                text = texts[reference.file]
                texts[reference.file] = text[: reference.start] + path + text[reference.start + len(written) :]
                yield reference.file, texts[reference.file]
                break


_MENDERS: tuple[tuple[tuple[str, ...], Callable[[Target], Edits]], ...] = (
    (("frontmatter_invalid", "description_cut_short"), _frontmatter),
    (("setting_type",), _argument_hint),
    (("name_invalid", "name_mismatch"), _name),
    (("manifest_name",), _manifest_name),
    (("link_missing", "file_missing"), _paths),
)
