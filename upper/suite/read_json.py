"""evals.json in its many shapes, and trigger sets."""

import os
import re
from pathlib import PurePosixPath

from upper.skill.document import Node
from upper.suite.case_list import CaseList
from upper.suite.check_keys import PLACES
from upper.suite.fields import Fields
from upper.suite.input_files import place_named, with_input_note
from upper.suite.loading import Source, is_skill_part, leaves
from upper.suite.model import AgentJudge, Case, Judge, RuleJudge
from upper.suite.read_assertions import CRITERIA_KEYS, FORBIDDING_KEYS, Assertions, read_assertions
from upper.suite.read_case import (
    BODY_KEYS,
    Defaults,
    can_name_folder,
    check_no_clash,
    read_body,
    read_flags,
    warn_if_unchecked,
    workspace_file,
)

LIST_KEYS = "evals cases queries test_cases tests"
PROMPT_KEYS = "prompt query task question"
REFERENCE_KEYS = (
    "expected_output ground_truth expected_signal expected expected_result expected_answer expected_outcome"
)
_CASE_KEYS = f"{REFERENCE_KEYS} {CRITERIA_KEYS} files should_trigger expect"
_BARE_CHECKS = "must_contain must_contain_any must_not_contain files_exist files_not_exist"
_CASE_NOTES = (
    f"{PROMPT_KEYS} {BODY_KEYS} id case_id name eval_name title description tag tags category type trap note notes "
    "split source expected_skill expected_script generated needs_service "
    f"{_BARE_CHECKS} {FORBIDDING_KEYS} should_not_trigger"
)
_SUITE_NOTES = "skill_name skill version description note notes $schema"
_TRIGGER_TYPES = {"positive-trigger": True, "negative-trigger": False}
_TRIGGER_GROUPS = {
    **dict.fromkeys(("should_trigger", "shouldTrigger", "should-trigger", "positive"), "true"),
    **dict.fromkeys(("should_not_trigger", "shouldNotTrigger", "should-not-trigger", "negative"), "false"),
}


def grouped_triggers(root: Node) -> list[Node]:
    """Return the entries of `{"should_trigger": [...], "should_not_trigger": [...]}` as cases."""
    nodes = []
    for key, answer in _TRIGGER_GROUPS.items():
        group = root.get(key)
        if group is None or not isinstance(group.value, list):
            continue
        for item in group.value:
            entries = item.value if isinstance(item.value, dict) else {"query": item}
            nodes.append(Node({"should_trigger": Node(answer, item.line, plain=True), **entries}, item.line))
    return nodes


def case_nodes(root: Node) -> list[Node] | None:
    """From a bare list, a list under one of the usual keys, or one bare case."""
    holder = next((node for key in LIST_KEYS.split() if (node := root.get(key))), root)
    if isinstance(holder.value, list):
        return holder.value
    if any(root.get(key) for key in PROMPT_KEYS.split()):
        return [root]
    return grouped_triggers(root) or None


def is_trigger_set(root: Node) -> bool:
    nodes = case_nodes(root) or []
    graded = any(node.get(key) for node in nodes for key in CRITERIA_KEYS.split())
    # Most entries rather than all, so that a slip in one is reported instead of hiding the whole set.
    return not graded and 2 * sum(node.get("should_trigger") is not None for node in nodes) >= max(len(nodes), 1)


def read_case_nodes(source: Source) -> list[Node]:
    nodes = case_nodes(source.root)
    with source.loading.watching() as errors:
        if isinstance(source.root.value, dict) and not (nodes and nodes[0] is source.root):
            grouped = bool(nodes) and nodes == grouped_triggers(source.root)
            keys = "should_trigger should_not_trigger" if grouped else "evals cases queries"
            notes = " ".join(_TRIGGER_GROUPS) if grouped else LIST_KEYS
            top = Fields(source, source.root, "", keys, f"{notes} {_SUITE_NOTES}")
            if len(lists := top.present(LIST_KEYS)) > 1:
                top.error(f"give `{lists[0]}` or `{lists[1]}`, not both", lists[1])
    if not nodes and not errors:
        source.report("error", "there are no cases: give a list of them, or `evals` with a list", source.root.line)
    return nodes or []


def read_json_cases(source: Source, nodes: list[Node], defaults: Defaults, name: str, cases: CaseList) -> None:
    """`name` is the skill's."""
    stem = PurePosixPath(source.path).stem
    prefix = _slug(stem) if stem != "evals" and is_trigger_set(source.root) else "case"
    for position, node in enumerate(nodes, 1):
        with source.loading.watching() as errors:
            fields = _fields(source, node)
            case = _case(fields, _case_id(fields, prefix, position), defaults, name)
            _refuse_ignored_checks(fields, node, case)
        if not errors:
            warn_if_unchecked(fields, case)
        cases.add(case, errors)


def _fields(source: Source, node: Node) -> Fields:
    has_prompt = any(node.get(key) for key in f"{PROMPT_KEYS} input".split())
    fields = Fields(source, node, "", _CASE_KEYS if has_prompt else f"{PROMPT_KEYS} {_CASE_KEYS}", _CASE_NOTES)
    # Other tools use these names for other things than skill-up does.
    for key in fields.present("input context constraints judge"):
        if isinstance(fields.entries[key].value, dict):
            continue
        if key == "input" and not fields.present(PROMPT_KEYS):
            fields.entries["prompt"] = fields.entries[key]
        else:
            fields.warn(f"`{key}` is ignored, because it is not a mapping as in a case file", key)
        del fields.entries[key]
    _move_under_expect(fields)
    return fields


def _move_under_expect(fields: Fields) -> None:
    """These lists can mean only one thing, also at the top of a case."""
    for key in fields.present(_BARE_CHECKS):
        node, checks = fields.entries[key], fields.mapping("expect")
        if key in checks:
            fields.error(f"give `{key}` or `expect.{key}`, not both", key)
        listed = Node([node], node.line) if isinstance(node.value, str) else node
        fields.entries["expect"] = Node({**checks, key: listed}, node.line)


def _refuse_ignored_checks(fields: Fields, node: Node, case: Case) -> None:
    """Another tool may have its own use for such a key, but without it this case would pass any answer."""
    if case.has_checks or case.should_trigger is not None:
        return
    for key, place in PLACES.items():
        if key not in fields.entries and key != "judge" and (stray := node.get(key)):
            fields.source.report("error", f"`{key}` belongs {place}, and the case has no other check", stray.line)


def _slug(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:60]


def _case_id(fields: Fields, prefix: str, position: int) -> str:
    written = fields.text("case_id") or fields.text("id") or _slug(_first(fields, "name eval_name")) or str(position)
    if number := re.fullmatch(r"(-?[0-9]{1,20})(\.0)?", written):
        return f"{prefix}-{number[1]}"
    return written if can_name_folder(written) else _slug(written) or f"{prefix}-{position}"


def _first(fields: Fields, keys: str) -> str:
    values = (fields.entries[key].value for key in fields.present(keys))
    return next((value for value in values if value and isinstance(value, str)), "")


def _prompt(fields: Fields) -> str:
    keys = fields.present(PROMPT_KEYS)
    return fields.required(keys[0] if keys else "prompt")


def _case(fields: Fields, case_id: str, defaults: Defaults, skill_name: str) -> Case:
    case = read_body(fields, case_id, defaults)
    prompt = case.prompt if fields.has("input") else _prompt(fields)
    assertions, reference = read_assertions(fields), _reference(fields)
    flags = read_flags(fields)
    stated = (
        flags["should_trigger"],
        assertions.should_trigger,
        _TRIGGER_TYPES.get(_first(fields, "type")),
        _unless_forbidden(fields, skill_name),
    )
    trigger = next((value for value in stated if value is not None), None)
    # Beside a trigger, `expected_signal` only says why the skill should load or not.
    only_explains = trigger is not None and not fields.present("expected_output ground_truth")
    if reference and not (assertions.criteria or assertions.rules or case.has_checks or only_explains):
        assertions.criteria.append(f"The result agrees with the expected output: {reference}")
    inputs, places = _files(fields, prompt or "")
    files = {**inputs, **case.context.files}
    check_no_clash(fields, files)
    return case.model_copy(
        update={
            **flags,
            "title": _first(fields, "title name eval_name"),
            "description": _first(fields, "description") or reference or _first(fields, "notes note trap"),
            "tag": _first(fields, "tag category type") or ("functional_test" if trigger is None else "trigger_test"),
            "prompt": prompt and with_input_note(prompt, places),
            "context": case.context.model_copy(update={"files": files}),
            "judges": _judges(case.judges, assertions, reference),
            "should_trigger": _expected_skill(fields, skill_name) if trigger is None else trigger,
        }
    )


def _reference(fields: Fields) -> str:
    """An expected output that is itself JSON is taken as it is written."""
    for node in (fields.entries[key] for key in fields.present(REFERENCE_KEYS)):
        if node.value:
            return node.value.strip() if isinstance(node.value, str) else fields.source.text[node.start : node.end]
    return ""


def _unless_forbidden(fields: Fields, skill_name: str) -> bool | None:
    """`should_not_trigger` is true, false, or the name of the skill that must not load."""
    stated = fields.data("should_not_trigger")
    if isinstance(stated, bool):
        return not stated
    names = stated if isinstance(stated, list) else [stated]
    return False if skill_name in names else None


def _expected_skill(fields: Fields, skill_name: str) -> bool | None:
    """Null says that no skill should load. Another name may be an old name of this skill, so it says nothing."""
    if "expected_skill" not in fields.entries:
        return None
    expected = fields.text("expected_skill")
    return False if expected is None else True if expected == skill_name else None


def _judges(written: list[Judge], assertions: Assertions, reference: str) -> list[Judge]:
    judges = list(written)
    if assertions.rules:
        judges.append(RuleJudge(success=assertions.rules))
    if assertions.criteria:
        judges.append(AgentJudge(criteria=assertions.criteria, reference=reference, pass_threshold=1))
    return with_ids(judges)


def with_ids(judges: list[Judge]) -> list[Judge]:
    """Several judges make a `judges` list, whose members need ids."""
    if len(judges) < 2:
        return judges
    taken = {judge.id for judge in judges}
    named = []
    for number, judge in enumerate(judges, 1):
        name = {"rule_based": "rules", "script": "script", "agent_judge": "criteria"}[judge.type]
        name = judge.id or (f"{name}-{number}" if name in taken else name)
        taken.add(name)
        named.append(judge.model_copy(update={"id": name}))
    return named


def _files(fields: Fields, prompt: str) -> tuple[dict[str, bytes], list[str]]:
    """The case's inputs, and the places of those that are kept as files of the suite."""
    files: dict[str, bytes] = {}
    places: list[str] = []
    for node in fields.items("files"):
        if isinstance(node.value, dict):
            entry = Fields(fields.source, node, "files", "path content", "description")
            written = entry.required("path")
            if "content" in entry.entries:
                files[workspace_file(fields, written, node.line)] = (entry.text("content") or "").encode()
                continue
        else:
            written = fields.scalar("files", node) or ""
        stored, place = _stored_files(fields, written.replace("\\", "/"), node.line, prompt)
        files |= stored
        if place:
            places.append(place)
    return files, places


def _stored_files(fields: Fields, written: str, line: int, prompt: str) -> tuple[dict[str, bytes], str]:
    """Put an input where the prompt will lead the agent to look for it. Also gives the place to tell the agent of."""
    loading = fields.source.loading
    target = workspace_file(fields, written, line)
    if leaves(target) or target == "." or target.startswith("/"):
        return {}, ""
    folder = os.path.dirname(fields.source.path)
    starts = [".", folder]
    if leaves(folder):
        starts = [os.path.join(folder, ".."), folder, "."]
    places = [loading.normal(os.path.join(start, target)) for start in starts]
    path = next((place for place in places if loading.is_file(place) or loading.is_folder(place)), None)
    if path is None:
        fields.source.report("error", f"`files`: there is no file `{written}`", line)
        return {}, ""
    if is_skill_part(path):
        # These come with the skill. A copy would hand them to the baseline, and make each patch an eval edit.
        return {}, ""
    if folder and path.startswith(f"{folder}/"):
        loading.own(path)
    place = place_named(prompt, target)
    if not loading.is_folder(path):
        return dict.fromkeys((target, place or target), fields.read_file("files", path)), place or target
    # A folder that the prompt does not name is the project that the agent works in.
    prefix = f"{place}/" if place else ""
    return {prefix + rest: file.data for rest, file in fields.read_folder("files", path).items()}, ""
