"""Add cases to an evals.json or a trigger set, with the keys and the layout that it already has."""

import json
import re
from collections.abc import Sequence

from upper.skill.document import Node, parse_json
from upper.suite.json_style import criteria_entries, listed_under, rule_entries, stored_inputs
from upper.suite.model import AgentJudge, Case, Judge, RuleJudge
from upper.suite.read_assertions import CRITERIA_KEYS
from upper.suite.read_json import PROMPT_KEYS, REFERENCE_KEYS, case_nodes, with_ids
from upper.suite.write_case import NewFiles, Values, case_values, filled
from upper.suite.write_suite import default_limit
from upper.system.errors import UpperError


def new_json_suite(cases: Sequence[Case], files: NewFiles, prompt_key: str) -> str:
    entries = [{"id": case.id, **_entry(case, files, [], prompt_key)} for case in cases]
    return json.dumps(entries, ensure_ascii=False, indent=2) + "\n"


def with_entries(text: str, cases: Sequence[Case], files: NewFiles) -> str:
    """Everything that is in the text stays as it is."""
    root = parse_json(text)
    nodes = root and case_nodes(root)
    if not root or not nodes:
        raise UpperError("there is no list of cases to add to")
    numbers = [number for node in nodes if (key := node.get("id")) and type(number := key.data()) is int]
    entries = []
    for number, case in enumerate(cases, max(numbers, default=0) + 1):
        # Other tools refuse an id that is no number, so ours stands beside it.
        ids = {"id": number, "case_id": case.id} if numbers else {"id": case.id}
        entries.append(ids | _entry(case, files, nodes, "prompt"))
    last = nodes[-1]
    added = _laid_out(entries, text, last)
    if last is root:
        return f"{text[: last.start]}[{text[last.start : last.end]}{added}]{text[last.end :]}"
    return text[: last.end] + added + text[last.end :]


def _laid_out(entries: list[Values], text: str, last: Node) -> str:
    before = text[text.rfind("\n", 0, last.start) + 1 : last.start]
    margin = before[: len(before) - len(before.lstrip())]
    inner = re.search(r"\n([ \t]*)", text[last.start : last.end])
    step = inner[1].removeprefix(margin) if inner else None
    escaped = text.isascii() and "\\u" in text
    dumped = (json.dumps(entry, ensure_ascii=escaped, indent=step) for entry in entries)
    if before.strip() and not inner:
        return "".join(f", {entry}" for entry in dumped)
    return "".join(",\n" + margin + entry.replace("\n", f"\n{margin}") for entry in dumped)


def _entry(case: Case, files: NewFiles, others: list[Node], prompt_key: str) -> Values:
    """What evals.json has no key for goes under skill-up's keys, which upper reads there too."""

    def usual(keys: str, default: str) -> str:
        return next((key for key in keys.split() if any(node.get(key) for node in others)), default)

    key = usual(CRITERIA_KEYS, "expectations")
    examples = listed_under(key, others)
    judges = list(case.judges)
    checks = None
    if judges and isinstance(judges[0], RuleJudge):
        checks = rule_entries(judges[0], examples)
    if checks:
        del judges[0]
    plain = _plain_judge(judges)
    if plain:
        checks = [*(checks or []), *criteria_entries(plain.criteria, key, examples)]
        judges = []
    paths, inputs = stored_inputs(case.id, case.prompt or "", case.context.files, listed_under("files", others), files)
    context = case.context.model_copy(update={"files": inputs})
    rest = case.model_copy(update={"judges": with_ids(judges), "context": context})
    values = case_values(rest, files, lambda key: default_limit(None, key))
    texts = values.get("context", {}).pop("files", {})
    entry = {
        usual("name eval_name", "title"): case.title,
        "description": case.description,
        usual("tag category", "tag"): case.tag,
        usual(PROMPT_KEYS, prompt_key): values["input"].pop("prompt", None),
        usual(REFERENCE_KEYS, "expected_output"): plain and plain.reference,
        "files": [*paths, *({"path": path, "content": content} for path, content in texts.items())],
        key: checks,
    }
    if others and case.tag == "functional_test" and not any(node.get("tag") or node.get("category") for node in others):
        # It reads back as this tag anyway.
        del entry["tag"]
    markers = filled(
        should_trigger=case.should_trigger, generated=case.generated or None, needs_service=case.needs_service
    )
    return filled(**entry, **values, **markers)


def _plain_judge(judges: Sequence[Judge]) -> AgentJudge | None:
    """The only judge, if a list of expectations says all there is to it. All of them must then pass."""
    judge = judges[0] if len(judges) == 1 else None
    if not isinstance(judge, AgentJudge):
        return None
    threshold = 1 if "pass_threshold" in judge.model_fields_set else judge.pass_threshold
    plain = AgentJudge(id=judge.id, criteria=judge.criteria, reference=judge.reference, pass_threshold=threshold)
    return judge if judge == plain else None
