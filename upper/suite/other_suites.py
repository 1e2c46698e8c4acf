"""The suites of a skill that are not being run: they hold answers, and their author may think that they run."""

import os
import re
from collections.abc import Iterator, Sequence

from upper.skill.outside_suites import MAIN_NAMES, outside_suites
from upper.skill.plugin import holds_plugin_cases
from upper.skill.snapshot import LITTER
from upper.suite.case_list import CaseList
from upper.suite.loading import Loading
from upper.suite.model import Case
from upper.suite.read_case import Defaults
from upper.suite.read_json import case_nodes, read_json_cases
from upper.suite.read_yaml import read_cases, read_main_file

_SUITE_NAME = re.compile(r"eval|trigger|queries", re.IGNORECASE)
_NOT_A_SUITE = re.compile(r"metadata|result|report|schema|grading|benchmark|config", re.IGNORECASE)


def own_other_suites(loading: Loading, main_file: str) -> set[str]:
    """A suite that is not being run still holds answers. Returns the files that those suites name."""
    named: set[str] = set()
    for path in _possible_suites(loading):
        aside = loading.aside()
        if path == main_file:
            continue
        if (source := aside.source(path)) is None:
            aside.paths = {path} if os.path.basename(path) in MAIN_NAMES else set()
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
            if name in MAIN_NAMES or (folder == "evals" and "eval" in name and name.endswith((".yaml", ".yml"))):
                yield os.path.normpath(f"{folder}/{name}")


def passed_over(loading: Loading, read: Sequence[str], cases: Sequence[Case]) -> dict[str, str]:
    """Return what looks like a suite but is not among those `read`, each with the reason why it does not run."""
    found = {}
    prompts = "\n".join(text for case in cases for text in case.inputs)
    for path in _lookalikes(loading):
        if path in read or path in loading.inputs:
            continue
        reason = _why_not_run(loading, path, prompts)
        if reason:
            found[path] = reason
    return found


def _lookalikes(loading: Loading) -> list[str]:
    paths = loading.listing("evals", ".json", ".jsonl", ".csv")
    paths += [name for name in MAIN_NAMES if loading.is_file(name)]
    paths += [loading.normal(str(path)) for path in outside_suites(loading.home)]
    if holds_plugin_cases(loading.locate("evals")):
        paths.append("evals")
    return list(dict.fromkeys(paths))


def _why_not_run(loading: Loading, path: str, prompts: str) -> str | None:
    name = os.path.basename(path)
    another = "holds other cases, which run only when you name it in the place of the skill"
    if loading.is_folder(path) or name.endswith((".yaml", ".yml")):
        return another
    source = loading.aside().source(path) if name.lower().endswith(".json") else None
    nodes = source and case_nodes(source.root)
    if source and nodes:
        theirs = CaseList(source.loading)
        read_json_cases(source, nodes, Defaults(), "", theirs)
        # After `upper import`, the same cases run from their copies.
        if any((case.prompt or "").strip() not in prompts for case in theirs.sound.values()):
            return another
        if theirs.sound:
            return None
    if _SUITE_NAME.search(name) and not _NOT_A_SUITE.search(name):
        return "looks like a suite, but is in no format that upper reads, so it does not run"
    return None
