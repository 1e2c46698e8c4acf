"""A skill and its cases as a writer of evals sees them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from upper.author.stubs import network_scripts, outside_commands
from upper.evaluate.subject import Subject
from upper.investigate.tools import is_dotenv
from upper.skill.model import SKILL_FILE
from upper.suite.model import AgentJudge, Case, RuleJudge
from upper.system.text import clip, decode

_SKILL_LIMIT, _FILE_LIMIT, _TOTAL_LIMIT = 60_000, 12_000, 120_000
_PATHS_LIMIT = 4000
_CASES_LIMIT, _LEAST_PER_CASE = 80_000, 400


@dataclass(frozen=True)
class Reach:
    """The ways in which a trial of the skill could act beyond its folder."""

    commands: list[str]
    scripts: list[str]
    real_servers: list[str]


def reach_of(subject: Subject) -> Reach:
    servers = {server.name for case in subject.suite.cases for server in case.mcp_servers if server.mode == "real"}
    return Reach(outside_commands(subject.installed), network_scripts(subject.installed), sorted(servers))


def skill_texts(subject: Subject) -> dict[str, str]:
    """SKILL.md, then its other text files for as long as there is room, instructions before code."""
    files = subject.installed
    texts = {SKILL_FILE: clip(files.text(SKILL_FILE) or "", _SKILL_LIMIT)}
    room = _TOTAL_LIMIT - len(texts[SKILL_FILE])
    for path in sorted(files, key=lambda path: (not path.endswith(".md"), not path.startswith("scripts/"))):
        if room > 0 and path not in texts and _is_material(path) and (text := files.text(path)):
            texts[path] = clip(text, _FILE_LIMIT)
            room -= len(texts[path])
    return texts


def _is_material(path: str) -> bool:
    return "node_modules/" not in path and not is_dotenv(path)


def other_files(subject: Subject) -> str:
    """The paths of the files that `skill_texts` leaves out."""
    shown = skill_texts(subject)
    paths = [path for path in subject.installed if path not in shown and _is_material(path)]
    return clip("\n".join(paths), _PATHS_LIMIT)


def case_lines(cases: Sequence[Case]) -> str:
    """One line of JSON for each case, without its files."""
    limit = max(_LEAST_PER_CASE, _CASES_LIMIT // max(len(cases), 1))
    return "\n".join(clip(json.dumps(_outline(case, limit // 3), ensure_ascii=False), limit) for case in cases)


def case_in_full(case: Case) -> str:
    fixture = {path: file.data for path, file in (case.context.repo_fixture or {}).items()}
    files = {path: _readable(data) for path, data in {**fixture, **case.context.files}.items()}
    mocks = {server.name: [tool.model_dump() for tool in server.tools] for server in case.mcp_servers}
    shown = {**_outline(case, _FILE_LIMIT), "files": files, **({"mcp_servers": mocks} if mocks else {})}
    return clip(json.dumps(shown, ensure_ascii=False, indent=1, default=str), _SKILL_LIMIT)


def _outline(case: Case, message_limit: int) -> dict[str, Any]:
    checks: list[Any] = [case.expect.model_dump(exclude_defaults=True, exclude={"golden_file"})]
    if case.expect.golden_file:
        checks.append({"reply_equals": _readable(case.expect.golden_file.data)})
    for judge in case.judges:
        if isinstance(judge, RuleJudge):
            checks.append(judge.model_dump(exclude_defaults=True, exclude={"id"}))
        elif isinstance(judge, AgentJudge):
            checks.append({"criteria": judge.criteria, "reference": judge.reference})
        else:
            checks.append({"judge_script": _readable(judge.script.data)})
    outline = {
        "id": case.id,
        "messages": [clip(message, message_limit) for message in case.inputs],
        "checks": [check for check in checks if check],
    }
    return outline if case.should_trigger is None else {**outline, "should_trigger": case.should_trigger}


def _readable(data: bytes) -> str:
    decoded = decode(data)
    return clip(decoded[0], _FILE_LIMIT // 3) if decoded else "(binary)"
