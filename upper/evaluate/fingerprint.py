"""Hash what a trial depends on, in a form that stays the same from release to release.

Stored trials are found by this hash. A field that format 1 did not have counts only where it is set to something
other than its default, so adding one keeps every stored trial.
"""

import hashlib
from collections.abc import Collection

from pydantic import BaseModel

from upper.evaluate.grading.choice import AgentGrader, ModelGrader
from upper.skill.snapshot import Snapshot
from upper.suite import model

# Never add to this table: these fields are hashed even when they have their default.
_FORMAT_1_FIELDS: dict[type[BaseModel], str] = {
    model.Asset: "path data label",
    model.SkillSource: "path target include exclude files",
    model.LocalTransport: "command args cwd input_file output_file",
    model.HttpFile: "path required",
    model.HttpTransport: "url headers request_body files",
    model.CustomEngine: "transport response_format conversation_mode timeout_seconds env kwargs local http",
    model.EngineConfig: "name version provider model base_url kwargs custom",
    model.MockTool: "name description input_schema response is_error",
    model.McpServer: "name mode transport command args endpoint env headers required_env tools",
    model.Environment: "type env setup_steps network_policy agent_home",
    model.Simulator: "provider model protocol timeout_seconds",
    model.PostCondition: "must_contain_all must_contain_any must_not_contain on_fail",
    model.Capture: "variable pattern jsonpath",
    model.Turn: "content respond timeout_seconds post_condition capture",
    model.GitContext: "init checkout apply_diff remotes",
    model.Context: "repo_fixture git files",
    model.FileContains: "path content",
    model.Expect: (
        "must_contain must_contain_any must_not_contain exit_code files_exist files_not_exist golden_file file_contains"
    ),
    model.TextRule: "kind all any none turn",
    model.ToolRule: "kind name args turn",
    model.FilesRule: "kind paths",
    model.ExitCodeRule: "kind code",
    model.RuleJudge: "type id success failure",
    model.Metric: "id required min_score evidence_required",
    model.ScriptJudge: "type id script timeout_seconds metrics",
    model.JudgeContext: (
        "profile final_message transcript workspace_diff generated_files max_bytes transcript_max_turns "
        "workspace_diff_max_lines attachments"
    ),
    model.AgentJudge: (
        "type id criteria reference model engine pass_threshold timeout_seconds skills output_mode context"
    ),
    model.Case: (
        "id title description tag file line prompt turns scenario context timeout_seconds max_turns expect "
        "judges should_trigger mcp_servers collect_artifacts generated needs_service"
    ),
    model.Settings: "engine environment skills simulator max_retries retry_on",
}


def fingerprint_of(*parts: object) -> str:
    """Return a short hash of the parts' contents."""
    text = repr(_plain(parts))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def fields_of(part: BaseModel, without: Collection[str] = ()) -> dict[str, object]:
    """Return the fields of a part of a suite that count towards a fingerprint."""
    always = _FORMAT_1_FIELDS.get(type(part), "").split()
    fields = {}
    for name, field in type(part).model_fields.items():
        if name in without:
            continue
        value = getattr(part, name)
        if name in always or value != field.get_default(call_default_factory=True):
            fields[name] = value
    return fields


class _Literal(str):
    """Text that is hashed without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _plain(value: object) -> object:
    """Return a form whose repr depends on nothing but the content."""
    if not value or isinstance(value, str | int):
        return value
    if isinstance(value, Snapshot):
        return value.digest
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, AgentGrader):
        return _plain(value.engine)
    if isinstance(value, ModelGrader):
        return _Literal(f"ModelGrader(name={value.name!r}, base_url={value.base_url!r})")
    if isinstance(value, BaseModel):
        return _plain(fields_of(value))
    if isinstance(value, dict):
        return sorted((str(key), _plain(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
