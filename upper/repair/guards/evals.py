"""`mixed_change` and `weakens_eval`: the measure may only get harder, and never together with what it measures."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from upper.repair.guards.case_changes import case_changes, differing_fields
from upper.repair.guards.change import Change, GuardSettings, Refusal
from upper.repair.guards.mending import mending_faults
from upper.repair.guards.script_tests import altered_tests
from upper.suite.model import AgentJudge, Case, ScriptJudge, Suite

_DEFINITIONS = (".yaml", ".yml", ".json")
_NOTES = frozenset({"readme.md", "readme", "changelog.md", ".gitkeep", ".gitignore"})
_SHOWN = 6


@dataclass(frozen=True)
class _Edit:
    text: str
    case: str | None = None


def mixed_refusal(change: Change) -> Refusal | None:
    tests = altered_tests(change)
    skill = [path for path in change.skill_paths if path not in tests]
    evals = [*change.suite_paths, *tests]
    if skill and evals:
        detail = (
            f"The patch changes the skill ({', '.join(skill[:_SHOWN])}) and its evals ({', '.join(evals[:_SHOWN])}) "
            "together, so no run could tell which one helped. Send each as a patch of its own."
        )
        return Refusal("mixed_change", detail)
    if claimed := _claimed(change):
        detail = (
            f"The patch makes {claimed[0]} a part of the suite, which takes it out of the installed skill. "
            "Put a copy of it under evals/ and name that."
        )
        return Refusal("mixed_change", detail)
    return None


def _claimed(change: Change) -> list[str]:
    """Files of the skill that only the new suite owns. Those that a case which did not load had named are its own."""
    suite = change.new_suite
    named = "\n".join(
        change.old.text(path) or "" for path in change.old if path.endswith(_DEFINITIONS) and change.in_suite(path)
    )
    fresh = [path for path in suite.paths if path not in named] if suite else []
    return [
        path for path in change.old if change.in_skill(path) and any(f"{path}/".startswith(f"{new}/") for new in fresh)
    ]


def weakening_refusal(change: Change, settings: GuardSettings) -> Refusal | None:
    edits = [edit for edit in _edits(change) if edit.case not in settings.own_cases]
    if not edits:
        return None
    more = f", and {len(edits) - _SHOWN} more" if len(edits) > _SHOWN else ""
    detail = (
        f"The patch alters existing evals: it {'; '.join(edit.text for edit in edits[:_SHOWN])}{more}. "
        "That needs the author's approval, and is right only if those evals are wrong."
    )
    return Refusal("weakens_eval", detail, list(dict.fromkeys(e.case for e in edits if e.case)), needs_approval=True)


def own_case_flags(change: Change, settings: GuardSettings) -> list[str]:
    edits = _edits(change) if settings.own_cases else []
    return [f"corrects a case written in this repair: {edit.text}" for edit in edits if edit.case in settings.own_cases]


def _edits(change: Change) -> Iterator[_Edit]:
    yield from (_Edit(f"changes or removes tests in {path}") for path in altered_tests(change))
    old, new = change.old_suite, change.new_suite
    for case in old.cases if old else []:
        # A script or template of the skill may double as a judge or a golden file.
        shared = [path for path in _graders(case) if path in change.skill_paths]
        yield from (_Edit(f"changes {path}, which decides case {case.id}", case.id) for path in shared)
    if not change.suite_paths:
        return
    if old and new:
        yield from _loaded_edits(old, new)
    yield from _unloaded_edits(change)
    for case in new.cases if new else []:
        written_before = case.file in change.old and (old is None or case.id in old.broken_cases)
        supplied = [path for path in _graders(case) if path in change.paths and _is_new(change, path)]
        if written_before and supplied:
            yield _Edit(f"supplies {supplied[0]}, which decides case {case.id}", case.id)


def _loaded_edits(old: Suite, new: Suite) -> Iterator[_Edit]:
    yield from (_Edit(f"changes the suite's {name}") for name in differing_fields(old.settings, new.settings))
    after = {case.id: case for case in new.cases}
    for case in old.cases:
        if case.id not in after:
            yield _Edit(f"removes case {case.id}", case.id)
        else:
            yield from (_Edit(f"{text} (case {case.id})", case.id) for text in case_changes(case, after[case.id]))
    files = {case.file for case in new.cases}
    for name, problem in old.broken_cases.items():
        # A file that cannot be read is known by its own name, which need not be the id inside it.
        # A fault in the main file, such as a wrong path, is left to the comparison of its text.
        if name not in (*after, *new.broken_cases) and not _among(problem.file, {*files, old.file}):
            yield _Edit(f"removes case {name}, which does not load", name)


def _unloaded_edits(change: Change) -> Iterator[_Edit]:
    """Changes to the files whose content the old Suite does not hold, or holds only in part."""
    suite = change.old_suite
    loaded = {data for case in suite.cases for data in _contents(case)} if suite else set()
    defining = {suite.file, *(case.file for case in suite.cases)} if suite else set()
    for path in (path for path in change.suite_paths if path in change.old):
        broken = [name for name, fault in suite.broken_cases.items() if _among(fault.file, {path})] if suite else []
        old, new = change.old[path], change.new.get(path)
        if (path in defining and not broken) or (old.data in loaded and not old.link):
            continue
        moved = new is None and any(change.new.get(other) == old for other in change.suite_paths)
        if moved or PurePosixPath(path).name.lower() in _NOTES:
            continue
        case = broken[0] if len(broken) == 1 and path not in defining else None
        if path.endswith(_DEFINITIONS) and new and old.text is not None and new.text is not None:
            faults = mending_faults(old.text, new.text, change.old)
            yield from (_Edit(f"{fault} in {path}", case) for fault in faults)
        else:
            yield _Edit(f"{'changes' if new else 'removes'} {path}", case)


def _among(file: str | None, paths: set[str]) -> bool:
    """Problems name files by their full path."""
    return any(f"/{file}".endswith(f"/{path}") for path in paths)


def _is_new(change: Change, path: str) -> bool:
    return path in change.new and all(file.data != change.new[path].data for file in change.old.values())


def _graders(case: Case) -> list[str]:
    assets = [case.expect.golden_file, *(judge.script for judge in case.judges if isinstance(judge, ScriptJudge))]
    return [str(PurePosixPath(asset.path)) for asset in assets if asset]


def _contents(case: Case) -> Iterator[bytes]:
    yield from case.context.files.values()
    yield from (file.data for file in (case.context.repo_fixture or {}).values())
    assets = [case.expect.golden_file, case.context.git and case.context.git.apply_diff]
    for judge in case.judges:
        assets += [judge.script] if isinstance(judge, ScriptJudge) else []
        assets += judge.context.attachments if isinstance(judge, AgentJudge) else []
    yield from (asset.data for asset in assets if asset)
