"""Find a skill's suite and read it, whatever its format."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from upper.skill.find import suite_base
from upper.skill.read import parse_skill
from upper.skill.snapshot import LITTER
from upper.suite.case_list import CaseList
from upper.suite.loading import Loading, Source, leaves
from upper.suite.model import Suite
from upper.suite.read_case import Defaults
from upper.suite.read_json import case_nodes, is_trigger_set, read_case_nodes, read_json_cases
from upper.suite.read_yaml import MainFile, read_cases, read_main_file, unlisted_cases
from upper.system.agents import AGENTS
from upper.system.errors import Problem, UpperError

_MAIN_NAMES = ("eval.yaml", "eval.yml", "evals.json")
_FOLDERS = ("evals", ".")
_USUAL_PATHS = [os.path.normpath(f"{folder}/{name}") for folder in _FOLDERS for name in _MAIN_NAMES]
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
    path = _default_file(Loading(root, root))
    return None if path is None else root / path


def suite_hidden_by(root: Path, new_file: Path) -> Path | None:
    """The suite that would no longer run once this main file exists. A trigger set joins any suite."""
    loading = Loading(root, root)
    new, old = loading.normal(str(new_file)), _default_file(loading)
    if new not in _USUAL_PATHS or old not in _USUAL_PATHS[_USUAL_PATHS.index(new) :]:
        return None
    return None if old is None or old in trigger_sets(loading, new) else root / old


def load_suite(root: Path, file: Path | None = None, *, home: Path | None = None) -> Suite:
    """`root` may be a copy of the skill that the user keeps at `home`. A relative `file` is from the root."""
    loading = Loading(root.resolve(), (home or root).resolve())
    default = _default_file(loading)
    path = default if file is None else _from_root(loading, root, file)
    if path is None:
        message = f"this skill has no evals/eval.yaml or evals/evals.json; {how_to_get_a_suite()}"
        raise NoSuite(message, loading.home)
    if not loading.is_file(path):
        raise NoSuite("there is no such suite file", loading.shown(path))
    source = loading.source(path) or _refuse(loading)
    cases = CaseList(loading)
    name = parse_skill(loading.instructions, loading.home.name).name
    elsewhere = _own_other_suites(loading, path)
    if path.lower().endswith(".json"):
        suite, defaults = _read_json(source, name, cases), Defaults()
    else:
        main = _read_yaml(source, cases, elsewhere)
        # A trigger case asks only whether the skill loads, so it takes the limits and servers but no checks.
        shared = main.defaults
        suite, defaults = main.suite, Defaults(shared.timeout_seconds, shared.max_turns, mcp_servers=shared.mcp_servers)
    for other in trigger_sets(loading, path):
        loading.own(other)
        if (path == default or not is_trigger_set(source.root)) and (triggers := loading.source(other)):
            read_json_cases(triggers, read_case_nodes(triggers), defaults, name, cases)
    return suite.model_copy(
        update={
            "cases": list(cases.sound.values()),
            "broken_cases": cases.broken,
            "paths": frozenset(loading.paths),
            "problems": list(dict.fromkeys(loading.problems)),
        }
    )


def _from_root(loading: Loading, root: Path, file: Path) -> str:
    for base in (root, root.absolute(), loading.root):
        if file.is_relative_to(base):
            return loading.normal(str(file.relative_to(base)))
    return loading.normal(str(file))


def _default_file(loading: Loading) -> str | None:
    return next(filter(loading.is_file, _USUAL_PATHS), None) or next(iter(trigger_sets(loading, "")), None)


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
    for folder in dict.fromkeys((*_FOLDERS, os.path.dirname(main_file) or ".")):
        for path in loading.listing(folder, ".json"):
            name = os.path.basename(path)
            named = bool(_TRIGGER_NAME.search(name))
            if path == main_file or not (named or folder == "evals" or name in _MAIN_NAMES):
                continue
            source = loading.aside().source(path)
            if is_trigger_set(source.root) if source else named and folder == "evals":
                found.append(path)
    return found


def _own_other_suites(loading: Loading, main_file: str) -> set[str]:
    """A suite that is not being run still holds answers. Returns the files that those suites name."""
    named: set[str] = set()
    for path in _possible_suites(loading):
        aside = loading.aside()
        if path == main_file:
            continue
        if (source := aside.source(path)) is None:
            aside.paths = {path} if os.path.basename(path) in _MAIN_NAMES else set()
        elif path.lower().endswith(".json") and (nodes := case_nodes(source.root)):
            read_json_cases(source, nodes, Defaults(), "", CaseList(aside))
        elif (listing := source.root.get("cases")) and listing.get("files"):
            read_cases(read_main_file(source), CaseList(aside))
        else:
            continue
        named |= aside.paths
        if os.path.basename(folder := os.path.dirname(path)) == "evals":
            named.add(folder)
    loading.paths |= named
    return named


def _possible_suites(loading: Loading) -> Iterator[str]:
    for parent, folders, names in os.walk(loading.root):
        folder = os.path.relpath(parent, loading.root)
        folders[:] = [] if folder == "evals" else [name for name in folders if name not in (*LITTER, "node_modules")]
        for name in names:
            if name in _MAIN_NAMES or (folder == "evals" and "eval" in name and name.endswith((".yaml", ".yml"))):
                yield os.path.normpath(f"{folder}/{name}")
