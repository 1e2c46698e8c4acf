"""Find a skill's suite and read it, whatever its format."""

import os
import re
from pathlib import Path
from typing import NoReturn

from upper.skill.outside_suites import MAIN_NAMES, outside_suites, suite_base, unclaimed_suite
from upper.skill.plugin import Plugin, holds_plugin_cases
from upper.skill.read import parse_skill
from upper.suite.case_list import CaseList
from upper.suite.loading import Loading, Source, leaves
from upper.suite.model import Suite
from upper.suite.other_suites import own_other_suites, passed_over
from upper.suite.plugin_eval.read import read_plugin_suite
from upper.suite.read_case import Defaults
from upper.suite.read_json import is_trigger_set, read_case_nodes, read_json_cases
from upper.suite.read_yaml import MainFile, read_cases, read_main_file, unlisted_cases
from upper.system.agents import AGENTS
from upper.system.errors import Problem, UpperError

ADDED_CASES = "evals/added-evals.json"
"""Holds the cases that upper wrote for a suite that it cannot add to. They join any suite."""
_FOLDERS = ("evals", ".")
_USUAL_PATHS = [os.path.normpath(f"{folder}/{name}") for folder in _FOLDERS for name in MAIN_NAMES]
_TRIGGER_NAME = re.compile(r"trigger|queries", re.IGNORECASE)


class NoSuite(UpperError):
    pass


class InvalidSuite(UpperError):
    """The main file is unusable. The message is its first error, and `problems` holds them all."""

    problems: tuple[Problem, ...] = ()


def how_to_get_a_suite() -> str:
    """An agent that runs upper writes the cases itself, where `add-evals` would pay a second model for them."""
    for agent in AGENTS.values():
        if any(map(os.environ.get, agent.host_variables)):
            return "write the cases yourself, as references/writing-evals.md of the skill `skill-upper` shows"
    return "write one with `upper add-evals`"


def find_suite(root: Path) -> Path | None:
    path = _default_file(Loading(root.resolve(), root.resolve()))
    return None if path is None else Path(os.path.normpath(root / path))


def suite_hidden_by(root: Path, new_file: Path) -> Path | None:
    """The suite that would no longer run once this main file exists. A trigger set joins any suite."""
    loading = Loading(root.resolve(), root.resolve())
    new, old = loading.normal(str(new_file)), _default_file(loading)
    if new not in _USUAL_PATHS or old in _USUAL_PATHS[: _USUAL_PATHS.index(new)]:
        return None
    return None if old is None or old in (ADDED_CASES, *trigger_sets(loading, new)) else root / old


def load_suite(root: Path, file: Path | None = None, *, home: Path | None = None) -> Suite:
    """`root` may be a copy of the skill that the user keeps at `home`. A relative `file` is from the root."""
    loading = Loading(root.resolve(), (home or root).resolve())
    default = _default_file(loading)
    path = default if file is None else _from_root(loading, root, file)
    if path is None:
        raise _no_suite(loading)
    cases = CaseList(loading)
    name = parse_skill(loading.instructions, loading.home.name).name
    suite, defaults = _read_main(loading, path, name, cases)
    joining = trigger_sets(loading, path)
    stands_alone = path != default and _holds_triggers(loading, path)
    if path != ADDED_CASES and loading.is_file(ADDED_CASES) and ADDED_CASES not in joining:
        joining.append(ADDED_CASES)
    for other in joining:
        loading.own(other)
        if not stands_alone and (source := loading.source(other)):
            read_json_cases(source, read_case_nodes(source), defaults, name, cases)
    if suite.format == "plugin-eval" and not cases.sound and not cases.broken:
        raise NoSuite(f"every case of {loading.shown(path)} tests another skill; {how_to_get_a_suite()}", loading.home)
    if file is None:
        for other, reason in passed_over(loading, [path, *joining], list(cases.sound.values())).items():
            loading.report("warning", f"this {reason}", other)
    return suite.model_copy(
        update={
            "cases": list(cases.sound.values()),
            "broken_cases": cases.broken,
            "paths": frozenset(loading.paths),
            "problems": list(dict.fromkeys(loading.problems)),
        }
    )


def _read_main(loading: Loading, path: str, skill_name: str, cases: CaseList) -> tuple[Suite, Defaults]:
    """Also return the defaults for the cases that join the suite from other files."""
    elsewhere = own_other_suites(loading, path)
    if loading.is_folder(path) and holds_plugin_cases(loading.locate(path)):
        return read_plugin_suite(loading, path, skill_name, cases), Defaults()
    if not loading.is_file(path):
        raise NoSuite("there is no such suite file", loading.shown(path))
    source = loading.source(path) or _refuse(loading)
    if path.lower().endswith(".json"):
        return _read_json(source, skill_name, cases), Defaults()
    main = _read_yaml(source, cases, elsewhere)
    # A trigger case asks only whether the skill loads, so it takes the limits and servers but no checks.
    shared = main.defaults
    return main.suite, Defaults(shared.timeout_seconds, shared.max_turns, mcp_servers=shared.mcp_servers)


def _holds_triggers(loading: Loading, path: str) -> bool:
    source = loading.aside().source(path) if path.lower().endswith(".json") else None
    return source is not None and is_trigger_set(source.root)


def _no_suite(loading: Loading) -> NoSuite:
    message = f"this skill has no evals/eval.yaml or evals/evals.json; {how_to_get_a_suite()}"
    for path, reason in passed_over(loading, [], []).items():
        message += f". {path} {reason}"
    unclaimed = unclaimed_suite(loading.home)
    if unclaimed:
        message += f". If {unclaimed} tests it, that must be valid JSON whose `skill_name` is {loading.home.name}"
    return NoSuite(message, loading.home)


def _from_root(loading: Loading, root: Path, file: Path) -> str:
    for base in (root, root.absolute(), loading.root):
        if file.is_relative_to(base):
            return loading.normal(str(file.relative_to(base)))
    return loading.normal(str(file))


def _default_file(loading: Loading) -> str | None:
    """The skill's own suite comes before one that is kept outside it, and any suite before those that only join."""
    for path in _USUAL_PATHS:
        if loading.is_file(path):
            return path
    own_cases = Plugin.at(loading.root).eval_folder
    if holds_plugin_cases(own_cases):
        return os.path.relpath(own_cases, loading.root)
    for outside in outside_suites(loading.home):
        return loading.normal(str(outside))
    if loading.is_file(ADDED_CASES):
        return ADDED_CASES
    return next(iter(trigger_sets(loading, "")), None)


def _refuse(loading: Loading) -> NoReturn:
    first = next(problem for problem in loading.problems if problem.severity == "error")
    error = InvalidSuite(first.message, first.file, first.line)
    error.problems = tuple(dict.fromkeys(loading.problems))
    raise error


def _read_json(source: Source, skill_name: str, cases: CaseList) -> Suite:
    with source.loading.watching() as errors:
        nodes = read_case_nodes(source)
    if errors:
        _refuse(source.loading)
    read_json_cases(source, nodes, Defaults(), skill_name, cases)
    return Suite(format="evals-json", file=source.path, cases=[])


def _read_yaml(source: Source, cases: CaseList, listed_elsewhere: set[str]) -> MainFile:
    loading = source.loading
    if leaves(source.path):
        loading.base = loading.normal(str(suite_base(loading.locate(source.path).parent)))
    if source.root.get("input") and not source.root.get("cases"):
        source.report("error", "this is a case file; name the skill or the eval.yaml that lists it", 1)
        _refuse(loading)
    with loading.watching() as errors:
        main = read_main_file(source)
    if errors:
        _refuse(loading)
    read_cases(main, cases)
    for path in unlisted_cases(loading, main, listed_elsewhere):
        loading.own(path)
        loading.report(
            "warning",
            f"`{path}` is not listed in `cases.files`, so it never runs",
            source.path,
            main.cases.line_of("files"),
        )
    return main


def trigger_sets(loading: Loading, main_file: str) -> list[str]:
    """Those in `evals/`, at the top of the skill and beside the main file. An unreadable one is known by its name."""
    found = []
    beside = os.path.dirname(main_file) or "."
    folders = [*_FOLDERS, beside]
    if os.path.basename(beside) == "evals" and os.path.basename(os.path.dirname(beside)) == loading.home.name:
        # As in testing/NAME/, beside its evals/.
        folders.append(os.path.dirname(beside))
    for folder in dict.fromkeys(folders):
        for path in loading.listing(folder, ".json"):
            name = os.path.basename(path)
            named = bool(_TRIGGER_NAME.search(name))
            if path == main_file or not (named or folder == "evals" or name in MAIN_NAMES):
                continue
            source = loading.aside().source(path)
            if is_trigger_set(source.root) if source else named and folder == "evals":
                found.append(path)
    return found
