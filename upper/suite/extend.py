"""Add cases to a skill's suite, in the suite's own format."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from upper.skill.document import Node, parse_json, parse_yaml
from upper.skill.snapshot import File, Snapshot
from upper.suite.load import ADDED_CASES
from upper.suite.loading import leaves
from upper.suite.model import Case, Suite
from upper.suite.read_case import can_name_folder
from upper.suite.read_json import grouped_triggers, is_trigger_set
from upper.suite.write_case import NewFiles
from upper.suite.write_json import new_json_suite, with_entries
from upper.suite.write_suite import case_file_text, main_file_text
from upper.system.errors import UpperError


def add_cases(files: Snapshot, suite: Suite | None, skill_name: str, cases: Sequence[Case]) -> Snapshot:
    """The skill's files with these cases added. Without a suite, they start one in skill-up's format."""
    _check_ids(suite, skill_name, cases)
    triggers = [case for case in cases if case.should_trigger is not None and not case.has_checks]
    graded = [case for case in cases if case.should_trigger is None or case.has_checks]
    if graded and (suite is None or holds_triggers(files, suite.file)):
        files = _start_suite(files, graded)
    elif graded and suite and file_for_new_cases(suite) == ADDED_CASES:
        files = _add_beside(files, graded)
    elif graded and suite:
        files = (_add_to_yaml if suite.format == "skill-up" else _add_to_json)(files, suite.file, graded)
    return _add_triggers(files, suite, triggers) if triggers else files


def file_for_new_cases(suite: Suite) -> str:
    """upper changes only the skill's folder, and a plugin's suite has no words for most of its checks."""
    if suite.format == "plugin-eval" or leaves(suite.file):
        return ADDED_CASES
    return suite.file


def _check_ids(suite: Suite | None, skill_name: str, cases: Sequence[Case]) -> None:
    taken = {*(case.id for case in suite.cases), *suite.broken_cases} if suite else set()
    for case in cases:
        if case.id in taken:
            raise UpperError(f"{skill_name} already has a case `{case.id}`")
        if not can_name_folder(case.id):
            raise UpperError(f"`{case.id}` cannot be a case's id, because it cannot name a folder")
        taken.add(case.id)


def _text_of(files: Snapshot, path: str) -> str:
    if (text := files.text(path)) is None:
        raise UpperError("cases can be added only to a suite that lies within the skill's folder", path)
    return text


def holds_triggers(files: Snapshot, path: str) -> bool:
    root = parse_json(files.text(path) or "") if path.lower().endswith(".json") else None
    return root is not None and is_trigger_set(root)


def _is_trigger_list(files: Snapshot, path: str) -> bool:
    """A set that groups its requests has no place for a case's id."""
    root = parse_json(_text_of(files, path)) if holds_triggers(files, path) else None
    return root is not None and not grouped_triggers(root)


def _folder_of(main_file: str) -> str:
    return os.path.dirname(main_file) or "evals"


def _start_suite(files: Snapshot, cases: Sequence[Case]) -> Snapshot:
    if (path := "evals/eval.yaml") in files:
        raise UpperError("this suite exists already, and is not overwritten", path)
    new = NewFiles(files, "evals")
    paths = [new.text(f"cases/{case.id}", ".yaml", case_file_text(case, new)) for case in cases]
    return files.changed({**new.added, path: File(main_file_text(paths).encode())})


def _add_beside(files: Snapshot, cases: Sequence[Case]) -> Snapshot:
    if ADDED_CASES in files:
        return _add_to_json(files, ADDED_CASES, cases)
    new = NewFiles(files, "evals")
    text = new_json_suite(cases, new, "prompt")
    return files.changed(new.added).with_text(ADDED_CASES, text)


def _add_to_yaml(files: Snapshot, main_file: str, cases: Sequence[Case]) -> Snapshot:
    text = _text_of(files, main_file)
    try:
        main = parse_yaml(text)
    except UpperError as error:
        raise UpperError(error.message, main_file, error.line) from error
    listing = main and (block := main.get("cases")) and block.get("files")
    if not listing or not isinstance(listing.value, list) or not listing.value:
        raise UpperError("there is no `cases.files` list to add to", main_file)
    last = listing.value[-1]
    new = NewFiles(files, _folder_of(main_file))
    suffix = ".yml" if str(last.value).endswith(".yml") else ".yaml"
    beside_the_last = PurePosixPath(str(last.value)).parent
    folder = PurePosixPath("cases")
    if beside_the_last.is_relative_to(new.folder) and ".." not in beside_the_last.parts:
        folder = beside_the_last.relative_to(new.folder)
    paths = [new.text(f"{folder}/{case.id}", suffix, case_file_text(case, new, main)) for case in cases]
    return files.changed(new.added).with_text(main_file, _with_items(text, last, paths, in_block=listing.plain))


def _with_items(text: str, last: Node, paths: list[str], *, in_block: bool) -> str:
    """Insert rather than rewrite, so every comment, quote and blank line stays."""
    items = [
        path if last.plain and re.fullmatch(r"[\w./-]+", path) else json.dumps(path, ensure_ascii=False)
        for path in paths
    ]
    if not in_block:
        return text[: last.end] + "".join(f", {item}" for item in items) + text[last.end :]
    dash = text.rfind("-", 0, last.start)
    margin = " " * (dash - text.rfind("\n", 0, dash) - 1)
    end = (text + "\n").index("\n", last.end - 1)
    return text[:end] + "".join(f"\n{margin}- {item}" for item in items) + text[end:]


def _add_to_json(files: Snapshot, path: str, cases: Sequence[Case]) -> Snapshot:
    new = NewFiles(files, _folder_of(path))
    text = with_entries(_text_of(files, path), cases, new)
    return files.changed(new.added).with_text(path, text)


def _add_triggers(files: Snapshot, suite: Suite | None, cases: Sequence[Case]) -> Snapshot:
    used = dict.fromkeys(case.file for case in suite.cases if case.should_trigger is not None) if suite else {}
    if path := next((path for path in used if _is_trigger_list(files, path)), None):
        return _add_to_json(files, path, cases)
    new = NewFiles(files, "evals")
    new.text("trigger-evals", ".json", new_json_suite(cases, new, "query"))
    return files.changed(new.added)
