"""What makes an agent drop a skill, or load something other than what its author wrote."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, is_run, is_test, key_line, line_at
from upper.skill.model import SKILL_FILE

# What each setting must be, and what happens when it is not.
_TYPES: dict[str, tuple[type, str, str]] = {
    "argument-hint": (str, "text in quotes", "Copilot CLI does not load the skill"),
    "when_to_use": (str, "text", "Qwen Code ignores it"),
    "metadata": (dict, "`key: value` lines", "Codex does not offer the skill"),
    "paths": (list, "a list", "Qwen Code does not offer the skill"),
    "allowedTools": (list, "a list", "Qwen Code does not offer the skill"),
}
_SWITCHES = ("disable-model-invocation", "user-invocable")
_SETTINGS = ("allowed-tools", "argument-hint", "when_to_use", *_SWITCHES)
_TAG = re.compile(r"</?[A-Za-z][^<>\n]*>")
_POSITION = re.compile(r"(?<!\\)\$\d(?!\w|[.,]\d)")
_NOT_AN_ARGUMENT = re.compile(r"\bawk\b|\$\d(?:/[a-z]| (?:a|an|per|each) |\s?[-–]\s?\$?\d)|\$\d[\d.,]\d|\$\d\d")
_HOME = re.compile(r"(?<![\w.}/~-])(?:/Users/|/home/|[A-Za-z]:[\\/]+Users[\\/]+)([A-Za-z][\w.-]*)[\\/]+[\w.]")
_ANYBODY = re.compile(
    r"(?i)(?:my|your|some|test|the)?[_-]?(?:user|user_?name|name)\d?|\w|you|me|work|x+|foo|example|alice|bob|j(?:ohn|ane)\w*"
    r"|shared|public|default|admin|ubuntu|runner|node|app\w*|dev|vscode|jovyan|linuxbrew|ec2-user|pi|agent|claude|sandbox"
)
_ILLUSTRATES = re.compile(
    r"(?i)\be\.g\.|example|such as|\blike\b|\b(?:never|not|don't|avoid|wrong|bad)\b|❌|例如|示例|不要|например"
)


def check_hosts(target: Target) -> Iterator[Finding]:
    yield from _encoding(target)
    yield from _setting_types(target)
    yield from _misspelt_settings(target)
    yield from _frontmatter_text(target)
    yield from _positions(target)
    yield from _home_paths(target)


def _encoding(target: Target) -> Iterator[Finding]:
    file = target.files.get(SKILL_FILE)
    start = file.data[:4] if file else b""
    if start.startswith(codecs.BOM_UTF8):
        yield finding("byte_order_mark", SKILL_FILE, 1, "it starts with a byte order mark, so Codex does not offer it")
    elif b"\0" in start:
        yield finding("file_not_utf8", SKILL_FILE, 1, "it is saved as UTF-16 or UTF-32, which agents do not read")


def _setting_types(target: Target) -> Iterator[Finding]:
    settings = target.skill.frontmatter
    text = target.texts[SKILL_FILE]
    for key, (wanted, name, harm) in _TYPES.items():
        if settings.get(key) is not None and not isinstance(settings[key], wanted):
            yield finding("setting_type", SKILL_FILE, key_line(text, key), f"`{key}` must be {name}, or {harm}")
    metadata = settings.get("metadata")
    if isinstance(metadata, dict) and isinstance(metadata.get("short-description"), list | dict):
        message = "`short-description` must be text, or Codex does not offer the skill"
        yield finding("setting_type", SKILL_FILE, key_line(text, "metadata"), message)
    for key in _SWITCHES:
        if key in settings and not re.search(rf"""(?m)^{key}:\s*["']?(?i:true|false)\b""", text):
            message = f"`{key}` must be `true` or `false`, or agents differ on what it means"
            yield finding("setting_type", SKILL_FILE, key_line(text, key), message)


def _misspelt_settings(target: Target) -> Iterator[Finding]:
    settings = target.skill.frontmatter
    wanted = {_letters(name): name for name in _SETTINGS if name not in settings}
    for key in settings:
        if _letters(key) in wanted and key not in _TYPES:
            line = key_line(target.texts[SKILL_FILE], key)
            remedy = f"Write `{wanted[_letters(key)]}`."
            yield finding("setting_misspelt", SKILL_FILE, line, f"agents ignore `{key}`", remedy)


def _letters(key: str) -> str:
    return re.sub(r"[-_]", "", key).lower()


def _frontmatter_text(target: Target) -> Iterator[Finding]:
    text = target.texts[SKILL_FILE]
    for key, value in target.skill.frontmatter.items():
        if "---" in str(value):
            message = f"Claude Code takes the `---` in `{key}` for the end of the frontmatter"
            yield finding("frontmatter_dashes", SKILL_FILE, key_line(text, key), message)
    if tag := _TAG.search(target.skill.description):
        message = f"the description holds `{tag[0][:40]}`, and Anthropic's packaging check refuses angle brackets"
        yield finding("description_tag", SKILL_FILE, key_line(text, "description"), message)


def _positions(target: Target) -> Iterator[Finding]:
    """Claude Code puts the words of the invocation in the place of `$0` to `$9`, also inside code."""
    skill = target.skill
    if not _POSITION.search(skill.body):
        return
    takes_arguments = _takes_arguments(skill.frontmatter, skill.body)
    for number, line in enumerate(skill.body.split("\n"), skill.body_line):
        position = _POSITION.search(line)
        if position and (not takes_arguments or _NOT_AN_ARGUMENT.search(line)):
            message = f"Claude Code replaces `{position[0]}` with a word of the arguments, when the skill gets any"
            remedy = f"Write `\\{position[0]}`. If it is meant as an argument, add an `argument-hint`."
            yield finding("body_substituted", SKILL_FILE, number, message, remedy)


def _takes_arguments(settings: dict[str, Any], body: str) -> bool:
    return "argument-hint" in settings or "arguments" in settings or "$ARGUMENTS" in body


def _home_paths(target: Target) -> Iterator[Finding]:
    """In SKILL.md and in the code of scripts. Other pages mostly show such a path as a sample of output."""
    for path, text in target.texts.items():
        is_script = path.endswith((".py", ".sh", ".js", ".mjs", ".ts", ".ps1")) and is_run(path) and not is_test(path)
        if not (path == SKILL_FILE or is_script) or ("/home/" not in text and "Users" not in text):
            continue
        for found in _HOME.finditer(text):
            number = line_at(text, found.start())
            line = text.split("\n")[number - 1]
            is_comment = is_script and line.lstrip().startswith(("#", "//", "*"))
            if not (_ANYBODY.fullmatch(found[1]) or _ILLUSTRATES.search(line) or is_comment):
                yield finding("home_path", path, number, f"a path leads into the home folder of `{found[1]}`")
                break
