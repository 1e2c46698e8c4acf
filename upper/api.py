"""upper for Python programs. Each function returns what its command prints with `--json`, as a pydantic model.

Keywords are the commands' flags with underscores. Bad input raises `upper.UpperError`, and the end of
the budget of `run` or `diagnose` raises `upper.OutOfBudget`.
"""

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeVar

from upper.evaluate.budget import Budget, Limits
from upper.evaluate.budget import OutOfBudget as OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.run import RunOptions, RunOutcome, run_suite
from upper.findings.add_tests import AddedTests, add_tests
from upper.findings.search import Search, plan_search
from upper.improve.review.outcome import ReviewOutcome
from upper.repair import manual
from upper.repair.author_review import AuthorReview
from upper.repair.diagnose import Diagnosed, diagnose_skill
from upper.repair.dry_run import dry_run
from upper.repair.fix import fix_skills
from upper.repair.lifecycle import Where, subject_on
from upper.repair.manual import TryOutcome
from upper.repair.settings import FixSettings
from upper.report.files import write_run_reports
from upper.results.repair import DryRun, FixOutcome
from upper.results.sessions import Sessions
from upper.skill.find import SkillLocation, find_skill, find_skills
from upper.system.secrets import remember_secret

AnyPath = str | os.PathLike[str]
Group = TypeVar("Group", TrialOptions, Limits, FixSettings, RunOptions)
_PATHS = ("state_dir", "result", "output_dir", "workspace")
_FIELD_OF_FLAG = {
    "pr": "pull_request",
    "engine": "engines",
    "engine_kwarg": "engine_kwargs",
    "runtime_kwarg": "runtime_kwargs",
    "include_case_name": "include",
    "exclude_case_name": "exclude",
    "iteration": "iterations",
    "no_delete": "keep_workspaces",
}
_REPEATABLE = ("engines", "include", "exclude")


def run(skill: AnyPath = ".", *, on: Where | None = None, **flags: Any) -> RunOutcome:
    """Run a skill's evals. A list as `model` compares those models."""
    if isinstance(flags.get("model"), list | tuple):
        flags["models"] = tuple(flags.pop("model"))
    options, limits, settings = _take(TrialOptions, flags), _take(Limits, flags), _take(RunOptions, flags)
    _require_all_taken(flags)
    subject = subject_on(find_skill(Path(skill)), on, options)
    runs = run_suite(subject, options, run=settings, budget=Budget(limits))
    for finished in runs:
        if finished.path:
            write_run_reports(finished, subject.suite.report_formats, finished.path.parent)
    return RunOutcome.of(runs)


def diagnose(
    skill: AnyPath = ".", *, result: AnyPath | None = None, on: Where | None = None, **flags: Any
) -> Diagnosed:
    """Group the failures of a result by cause."""
    options, limits, no_model = _take(TrialOptions, flags), _take(Limits, flags), flags.pop("no_model", False)
    _require_all_taken(flags)
    location, named = find_skill(Path(skill)), Path(result) if result else None
    return diagnose_skill(location, options, result=named, on=on, no_model=no_model, budget=Budget(limits))


def try_patch(
    skill: AnyPath = ".",
    *,
    from_dir: AnyPath | None = None,
    patch: AnyPath | None = None,
    message: str | None = None,
    **flags: Any,
) -> TryOutcome:
    """Guard, gate and commit an edited copy of the skill, or the diff in the file `patch`."""
    options, limits, settings = _take(TrialOptions, flags), _take(Limits, flags), _take(FixSettings, flags)
    _require_all_taken(flags)
    copy, diff = Path(from_dir) if from_dir else None, Path(patch) if patch else None
    return manual.try_patch(find_skill(Path(skill)), options, limits, settings, copy=copy, diff=diff, why=message)


def fix(*skills: AnyPath, changed_since: str | None = None, **flags: Any) -> FixOutcome:
    """Repair skills, each on its own branch."""
    locations = find_skills([Path(skill) for skill in skills], changed_since)
    flags["search"] = _take_search(locations, flags)
    options, limits, settings = _take(TrialOptions, flags), _take(Limits, flags), _take(FixSettings, flags)
    _require_all_taken(flags)
    return fix_skills(locations, options, limits, settings)


def reproduce(skill: AnyPath = ".", **flags: Any) -> AddedTests:
    """Write the failing tests for a problem, a conversation or an audit into the skill, as `add-evals` does."""
    location = find_skill(Path(skill))
    search = _take_search([location], flags)
    options, limits = _take(TrialOptions, flags), _take(Limits, flags)
    _require_all_taken(flags)
    if not search.is_wanted:
        raise TypeError("give problem, session or audit")
    return add_tests(location, search, options, Budget(limits))


def review(
    skill: AnyPath = ".",
    *,
    static: AnyPath | None = None,
    import_file: AnyPath | None = None,
    patch: int | None = None,
    state_dir: AnyPath | None = None,
) -> ReviewOutcome:
    """Return the author's votes and comments. `static` also writes the page, and `import_file` first reads feedback."""
    options = TrialOptions(state_dir=Path(state_dir) if state_dir else None)
    session = AuthorReview.open(find_skill(Path(skill)), options, patch)
    if import_file:
        session.take_in(Path(import_file))
    if static:
        session.write_page(Path(static))
    return session.outcome()


def list_sessions(
    skill: AnyPath | None = None, *, agent: str | None = None, since: str | None = None, all: bool = False
) -> Sessions:
    """List the agents' past conversations that used a skill, with the signs of trouble."""
    from upper.sessions import listing

    return listing.list_sessions(Path(skill) if skill else None, agent=agent, since=since, every=all)


def estimate(*skills: AnyPath, changed_since: str | None = None, **flags: Any) -> DryRun:
    """Say what `fix` is likely to take, as `fix --dry-run` does. Nothing is spent."""
    options, settings = _take(TrialOptions, flags), _take(FixSettings, flags)
    _take(Limits, flags)
    _require_all_taken(flags)
    return dry_run(find_skills([Path(skill) for skill in skills], changed_since), options, settings)


def _take_search(locations: list[SkillLocation], flags: dict[str, Any]) -> Search:
    named = flags.pop("file", None) or ()
    files = [named] if isinstance(named, str | os.PathLike) else named
    session = flags.pop("session", None)
    return plan_search(
        [location.root for location in locations],
        problem=flags.pop("problem", None),
        files=[Path(file) for file in files],
        session=os.fspath(session) if session else None,
        audit=flags.pop("audit", False),
    )


def _take(group: type[Group], flags: dict[str, Any]) -> Group:
    flags.update({field: flags.pop(flag) for flag, field in _FIELD_OF_FLAG.items() if flag in flags})
    for name in (name for name in _REPEATABLE if name in flags):
        flags[name] = (flags[name],) if isinstance(flags[name], str) else tuple(flags[name] or ())
    remember_secret(flags.get("api_key"))
    values = {field.name: flags.pop(field.name) for field in dataclasses.fields(group) if field.name in flags}
    values.update({name: Path(values[name]) for name in _PATHS if values.get(name)})
    return group(**values)


def _require_all_taken(flags: dict[str, Any]) -> None:
    if flags:
        raise TypeError(f"unexpected keyword argument {next(iter(flags))!r}")
