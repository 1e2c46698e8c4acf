"""Rules about SKILL.md itself: its frontmatter, its description and its length."""

import re
from collections.abc import Iterator

from upper.skill.lint.rules import Finding, finding
from upper.skill.lint.target import Target, key_line
from upper.skill.model import SKILL_FILE
from upper.system.errors import Problem
from upper.system.text import estimated_tokens

MAX_BODY_LINES = 500
MAX_BODY_TOKENS = 5000
MAX_COMPATIBILITY = 500
_RULE_OF_PROBLEM = {
    "there is no frontmatter": "frontmatter_missing",
    "the description is cut short": "description_cut_short",
    "the description ": "description_invalid",
    "the frontmatter has no description": "description_invalid",
    "the name ": "name_invalid",
    "the frontmatter has no name": "name_invalid",
}
_SAYS_WHEN = re.compile(
    r"\b(?:when\w*|if|before|after|while|during|trigger\w*|activat\w+|invoke\w*|asks?|asked|requests?|mentions?|wants?"
    r"|(?:use[ds]?|useful|apply|applies|ideal|best|load)\b[^.]{0,80}\b(?:for|to|on|in|with)"
    r"|given|cuando|quando|quand|lorsqu\w+|wenn|wanneer|khi|kiedy|gdy|ketika|(?:utili[sz]|verwend|gebruik)\w+"
    r"|когда|если|после|перед|при|(?:использ|применя|вызыва|запуска|активир|триггер|використ)\w+|коли|якщо)\b"
    r"|当|當|时|時|用于|用於|适用|適用|触发|觸發|场景|如果|とき|場合|際|때|경우",
    re.IGNORECASE,
)
_UNKNOWN_SCRIPT = re.compile(r"[\u0370-\u03ff\u0530-\u1cff]{3}")
"""Greek, Hebrew, Arabic, Indian scripts, Thai and others, whose words for "when" are not listed."""


def check_instructions(target: Target) -> Iterator[Finding]:
    skill, text = target.skill, target.texts[SKILL_FILE]
    found = [_from_problem(problem) for problem in skill.problems]
    yield from found
    rules = {each.rule for each in found}
    name = skill.frontmatter.get("name")
    if name and "name_invalid" not in rules and skill.name != target.home.name:
        message = f"the name is `{skill.name}`, but the folder is `{target.home.name}`"
        yield finding("name_mismatch", SKILL_FILE, key_line(text, "name"), message)
    if isinstance(needs := skill.frontmatter.get("compatibility"), str) and len(needs.strip()) > MAX_COMPATIBILITY:
        message = f"`compatibility` has {len(needs.strip()):,} characters; the limit is {MAX_COMPATIBILITY}"
        yield finding("compatibility_invalid", SKILL_FILE, key_line(text, "compatibility"), message)
    if skill.description and "description_cut_short" not in rules and not _says_when(target):
        message = "the description does not say when to use the skill, and agents choose by it alone"
        yield finding("description_no_trigger", SKILL_FILE, key_line(text, "description"), message)
    lines, tokens = skill.body.strip().count("\n") + 1, estimated_tokens(skill.body)
    if lines > MAX_BODY_LINES or tokens > MAX_BODY_TOKENS:
        advised = f"{MAX_BODY_LINES} lines and {MAX_BODY_TOKENS:,} tokens"
        message = f"the body has {lines:,} lines and about {round(tokens, -2):,} tokens; at most {advised} are advised"
        yield finding("body_too_long", SKILL_FILE, skill.body_line, message)


def _from_problem(problem: Problem) -> Finding:
    rules = (rule for start, rule in _RULE_OF_PROBLEM.items() if problem.message.startswith(start))
    rule = "description_comment" if problem.severity == "warning" else next(rules, "frontmatter_invalid")
    return finding(rule, SKILL_FILE, problem.line, problem.message)


def _says_when(target: Target) -> bool:
    """A skill that only the user may start needs no trigger."""
    exempt = any(target.skill.frontmatter.get(key) for key in ("when_to_use", "disable-model-invocation"))
    description = target.skill.description
    return exempt or bool(_SAYS_WHEN.search(description) or _UNKNOWN_SCRIPT.search(description))
