"""A case in skill-up's shape, with the suite's defaults merged in."""

import os
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from upper.skill.snapshot import Snapshot
from upper.suite.check_keys import EXPECT_KEYS
from upper.suite.fields import Fields
from upper.suite.loading import Source, is_skill_part
from upper.suite.markers import read_markers
from upper.suite.model import AgentJudge, Case, Context, Expect, GitContext, McpServer, RuleJudge, TextRule, ToolRule
from upper.suite.read_checks import read_expect, unique
from upper.suite.read_judges import SuiteJudges
from upper.suite.read_mcp import read_servers
from upper.suite.read_turns import read_turns

BODY_KEYS = "input expect judge judges context constraints mcp collect_artifacts user_simulator"
_PARENTS = {
    **dict.fromkeys(EXPECT_KEYS.split(), "expect"),
    **dict.fromkeys(("success", "failure", "criteria", "script_path"), "judge"),
    **dict.fromkeys(("prompt", "turns"), "input"),
}
_UNSAFE_ID = re.compile(r"[/\\\x00-\x1f\x7f]|\.\.|^\.?$")
MAX_ID_BYTES = 200


@dataclass(frozen=True)
class Defaults:
    timeout_seconds: int | None = 300
    max_turns: int = 10
    expect: Expect = field(default_factory=Expect)
    collect_artifacts: list[str] = field(default_factory=list)
    judges: SuiteJudges = field(default_factory=SuiteJudges)
    mcp_servers: list[McpServer] = field(default_factory=list)
    has_simulator: bool = False


def can_name_folder(case_id: str) -> bool:
    return not _UNSAFE_ID.search(case_id) and len(case_id.encode(errors="replace")) <= MAX_ID_BYTES


def read_case_file(source: Source, defaults: Defaults) -> Case:
    fields = Fields(source, source.root, "", f"id {BODY_KEYS} title description tag", " ".join(_PARENTS))
    for key in fields.present(" ".join(_PARENTS)):
        fields.error(f"`{key}` belongs under `{_PARENTS[key]}`; check its indentation", key)
    stem = PurePosixPath(source.path).stem
    case_id = fields.text("id") or stem
    if not can_name_folder(case_id):
        fields.error(f"an id names a folder, so it has at most {MAX_ID_BYTES} bytes and no /, \\ or ..", "id")
        case_id = stem
    if isinstance(source.root.value, dict) and not fields.present("prompt turns"):
        fields.need("input")
    markers = read_markers(source)
    case = read_body(fields, case_id, defaults)
    reference = markers.text("reference") or ""
    judges = [
        judge.model_copy(update={"reference": reference}) if reference and isinstance(judge, AgentJudge) else judge
        for judge in case.judges
    ]
    case = case.model_copy(update={"judges": judges, **read_flags(markers)})
    warn_if_unchecked(fields, case)
    return case


def read_flags(fields: Fields) -> dict[str, str | bool | None]:
    return {
        "generated": bool(fields.flag("generated")),
        "needs_service": fields.text("needs_service") or None,
        "should_trigger": fields.flag("should_trigger"),
    }


def warn_if_unchecked(fields: Fields, case: Case) -> None:
    conditions = [turn.post_condition for turn in case.turns if turn.post_condition]
    if case.judges or case.expect != Expect() or case.should_trigger is not None:
        return
    if all(condition.on_fail == "skip_remaining" for condition in conditions):
        why = "; `on_fail: skip_remaining` fails no case" if conditions else ""
        fields.warn(f"the case `{case.id}` checks nothing, so any answer passes{why}")


def read_body(fields: Fields, case_id: str, defaults: Defaults) -> Case:
    given = fields.section("input", "prompt turns")
    if fields.has("input"):
        given.need_one("prompt turns")
    limits = fields.section("constraints", "timeout_seconds max_turns")
    timeout, max_turns = (max(limits.integer(key, None) or 0, 0) for key in ("timeout_seconds", "max_turns"))
    servers = [*defaults.mcp_servers, *read_servers(fields, mocked_only=True)]
    case = Case(
        id=case_id,
        title=fields.text("title") or "",
        description=fields.text("description") or "",
        tag=fields.text("tag") or "",
        file=fields.source.path,
        line=fields.line,
        prompt=given.text("prompt"),
        turns=read_turns(given),
        scenario=fields.section("user_simulator", "scenario").text("scenario"),
        context=_context(fields.section("context", "files repo_fixture git")),
        timeout_seconds=timeout or defaults.timeout_seconds,
        max_turns=max_turns or defaults.max_turns,
        expect=read_expect(fields, defaults.expect),
        judges=defaults.judges.for_case(fields),
        mcp_servers=list({server.name: server for server in servers}.values()),
        collect_artifacts=unique(defaults.collect_artifacts + fields.workspace_paths("collect_artifacts")),
    )
    _check_conversation(fields, case, defaults)
    return case


def _check_conversation(fields: Fields, case: Case, defaults: Defaults) -> None:
    if (case.scenario or any(turn.respond for turn in case.turns)) and not defaults.has_simulator:
        fields.error("a simulated user needs a `user_simulator` block in eval.yaml", "user_simulator")
    if len(case.turns) > case.max_turns:
        fields.warn(f"{len(case.turns)} turns are more than `max_turns` ({case.max_turns}) allows", "input")
    rules = (rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success + judge.failure)
    last = max((rule.turn or 0 for rule in rules if isinstance(rule, TextRule | ToolRule)), default=0)
    if last > len(case.turns) and not case.scenario:
        fields.warn(f"a rule looks at turn {last}, which `input.turns` does not have, so it never holds", "judge")


def _context(context: Fields) -> Context:
    files = {
        workspace_file(context, name, node.line): (context.scalar(f"files.{name}", node) or "").encode()
        for name, node in context.mapping("files").items()
    }
    check_no_clash(context, files)
    return Context(
        repo_fixture=_fixture(context),
        git=_git(context.section("git", "init checkout apply_diff remotes")) if context.has("git") else None,
        files=files,
    )


def _fixture(context: Fields) -> Snapshot | None:
    if (path := context.existing("repo_fixture", "folder")) is None:
        return None
    if not is_skill_part(path):
        context.source.loading.own(path)
    files = context.read_folder("repo_fixture", path)
    return files.select(lambda name: not name.startswith("evals/")) if path == "." else files


def workspace_file(fields: Fields, written: str, line: int) -> str:
    path = os.path.normpath(fields.within_workspace("files", written, line))
    if path == ".":
        fields.source.report("error", f"{fields.name('files')}: `{written}` names no file", line)
    return path


def check_no_clash(fields: Fields, files: dict[str, bytes]) -> None:
    for folder in sorted({str(parent) for path in files for parent in PurePosixPath(path).parents} & files.keys()):
        fields.error(f"{fields.name('files')}: `{folder}` cannot be both a file and a folder", "files")


def _git(git: Fields) -> GitContext:
    return GitContext(
        init=bool(git.flag("init")),
        checkout=git.text("checkout") or None,
        apply_diff=git.asset("apply_diff"),
        remotes={remote.required("name"): remote.required("url") for remote in git.sections("remotes", "name url")},
    )
