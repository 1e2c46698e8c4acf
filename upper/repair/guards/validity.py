"""`invalid_skill`: what the patch newly breaks. A fault that was there already is not held against it."""

import re

from upper.repair.git.links import skill_text
from upper.repair.guards.change import Change, Refusal
from upper.skill.model import SKILL_FILE, Skill
from upper.skill.read import parse_skill
from upper.skill.syntax import needs_newer_python, syntax_problem
from upper.suite.model import Suite
from upper.system.errors import Problem

_VALID_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")


def validity_refusal(change: Change) -> Refusal | None:
    if fault := _skill_fault(change) or _syntax_fault(change):
        return Refusal("invalid_skill", fault)
    return _suite_refusal(change)


def _skill_fault(change: Change) -> str | None:
    before, text = skill_text(change.old), skill_text(change.new)
    if SKILL_FILE not in change.paths and text == before:
        return None
    if text is None:
        return f"The patch leaves the skill without a readable {SKILL_FILE}. Keep it as a text file."
    old, new = (parse_skill(each, change.folder_name) for each in (before or "", text))
    if damage := _frontmatter_damage(old, new):
        return f"The patch breaks the frontmatter: {damage}"
    if _has_valid_name(old) and new.frontmatter.get("name") not in (old.name, change.folder_name):
        return f"The patch changes the skill's name, by which users and suites know it. Keep `name: {old.name}`."
    return None


def _frontmatter_damage(old: Skill, new: Skill) -> Problem | None:
    """A fault of a new kind counts even where the patch mends another, and so does a description that is cut short."""
    if not old.frontmatter:
        worse = len(_errors(new.problems)) > len(_errors(old.problems))
        return new.problems[0] if worse else None
    known = {_kind(problem) for problem in old.problems}
    return next((problem for problem in new.problems if _kind(problem) not in known), None)


def _kind(problem: Problem) -> str:
    """The message without its particulars."""
    return re.split(r"[:`\d]", problem.message)[0]


def _has_valid_name(skill: Skill) -> bool:
    return skill.frontmatter.get("name") == skill.name and bool(_VALID_NAME.fullmatch(skill.name))


def _syntax_fault(change: Change) -> str | None:
    """The suite's loader judges its own files, and a fixture may be broken on purpose."""
    for path in (*change.skill_paths, *change.test_paths):
        old, new = change.old.get(path), change.new.get(path)
        if new and (problem := syntax_problem(path, new)) and not (old and syntax_problem(path, old)):
            return f"{problem}. Correct the syntax there."
        if new and needs_newer_python(path, new) and not (old and needs_newer_python(path, old)):
            return f"{path} now needs a newer Python than the one here. Write it so that older versions read it too."
    return None


def _suite_refusal(change: Change) -> Refusal | None:
    old, new = change.old_suite, change.new_suite
    if new is None:
        if old is None and not change.suite_paths:
            return None
        detail = f"The suite does not load after the patch: {change.suite_error or 'it is gone'}"
        return Refusal("invalid_skill", detail)
    broken = [case for case in new.broken_cases if not _was_broken(change, new, case)]
    if broken:
        problem = new.broken_cases[broken[0]]
        return Refusal("invalid_skill", f"Case {broken[0]} does not load after the patch: {problem}", broken)
    if old and len(_errors(new.problems)) > len(_errors(old.problems)):
        fresh = _fresh(_errors(old.problems), _errors(new.problems))
        return Refusal("invalid_skill", f"The patch breaks the suite: {fresh[0]}") if fresh else None
    return None


def _was_broken(change: Change, new: Suite, case: str) -> bool:
    """Where the old suite did not load at all, a case whose file the patch left alone was broken before."""
    if change.old_suite:
        return case in change.old_suite.broken_cases
    file = new.broken_cases[case].file or ""
    return not any(f"/{file}".endswith(f"/{path}") for path in change.paths if path != new.file)


def _errors(problems: list[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def _fresh(old: list[Problem], new: list[Problem]) -> list[Problem]:
    return [problem for problem in new if problem.message not in {known.message for known in old}]
