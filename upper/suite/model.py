"""The one Suite that every eval format is read into.

Defaults are already merged into each case, and the files that a case names are already read,
so a case can be compared, hashed or sent to another machine as it is.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from upper.skill.snapshot import Snapshot
from upper.suite.expected import Expected
from upper.system.errors import Problem

DEFAULT_PARALLELISM = 4
Inclusion = Literal["include", "truncate", "file_ref", "omit"]
RetryReason = Literal["timeout", "error"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)


class Asset(Part):
    """A file that the suite names. `path` is as written, from the skill root."""

    path: str
    data: bytes
    label: str = ""


class SkillSource(Part):
    """A skill to install. `files` is None for the skill under test, whose version the trial supplies."""

    path: str = "."
    target: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    files: Snapshot | None = None


class LocalTransport(Part):
    command: str
    args: list[str] = []
    cwd: str | None = None
    input_file: str = "inputs/messages.json"
    output_file: str | None = None


class HttpFile(Part):
    path: str
    required: bool = True


class HttpTransport(Part):
    url: str
    headers: dict[str, str] = {}
    request_body: Any = None
    files: list[HttpFile] = []


class CustomEngine(Part):
    """`${...}` templates are left as written; they are expanded where the trial runs."""

    transport: Literal["local", "http"]
    response_format: Literal["session_result", "text"] = "session_result"
    conversation_mode: Literal["batch", "stateful"] = "batch"
    timeout_seconds: int | None = None
    env: dict[str, str] = {}
    kwargs: dict[str, str] = {}
    local: LocalTransport | None = None
    http: HttpTransport | None = None


class EngineConfig(Part):
    name: str
    """Aliases are resolved: `claude-code` reads as `claude_code`."""
    version: str | None = None
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    kwargs: dict[str, str] = {}
    custom: CustomEngine | None = None


class MockTool(Part):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = {"type": "object"}
    response: Any = None
    """As written: a `default` key is not unwrapped, and `{{params.x}}` is not expanded."""
    is_error: bool = False


class McpServer(Part):
    """With its `config_ref` merged in. `${V}` is left as written."""

    name: str
    mode: Literal["real", "mocked"]
    transport: Literal["stdio", "http"] = "stdio"
    command: str | None = None
    args: list[str] = []
    endpoint: str | None = None
    env: dict[str, str] = {}
    headers: dict[str, str] = {}
    required_env: list[str] = []
    tools: list[MockTool] = []


class Environment(Part):
    type: Literal["none", "docker", "opensandbox"] = "none"
    env: dict[str, str] = {}
    setup_steps: list[str] = []
    network_policy: str | None = None
    agent_home: Literal["inherited", "temporary"] = "inherited"
    image: str | None = None
    workspace_mount: str | None = None
    entrypoint: list[str] = []


class Simulator(Part):
    provider: str
    model: str
    protocol: Literal["openai", "anthropic"]
    timeout_seconds: int | None = None


class PostCondition(Part):
    must_contain_all: list[str] = []
    must_contain_any: list[str] = []
    must_not_contain: list[str] = []
    on_fail: Literal["fail", "skip_remaining"] = "fail"

    def expects(self) -> Expected:
        return Expected(self.must_contain_all, [self.must_contain_any], self.must_not_contain)


class Capture(Part):
    variable: str
    pattern: str | None = None
    jsonpath: str | None = None


class Turn(Part):
    content: str | None = None
    respond: str | None = None
    timeout_seconds: int | None = None
    post_condition: PostCondition | None = None
    capture: list[Capture] = []


class GitContext(Part):
    init: bool = False
    checkout: str | None = None
    apply_diff: Asset | None = None
    remotes: dict[str, str] = {}


class Scaffold(Part):
    """A Bash script that fills the workspace, with the files around it, which it may copy from."""

    files: Snapshot
    script: str


class Context(Part):
    repo_fixture: Snapshot | None = None
    git: GitContext | None = None
    files: dict[str, bytes] = {}
    scaffold: Scaffold | None = None


class FileContains(Part):
    path: str
    content: str


class Expect(Part):
    must_contain: list[str] = []
    must_contain_any: list[str] = []
    must_not_contain: list[str] = []
    exit_code: int | None = None
    files_exist: list[str] = []
    files_not_exist: list[str] = []
    golden_file: Asset | None = None
    file_contains: list[FileContains] = []

    def expects(self) -> Expected:
        required = [*self.must_contain, *(wanted.content for wanted in self.file_contains)]
        golden_files = [self.golden_file.data] if self.golden_file else []
        return Expected(required, [self.must_contain_any], self.must_not_contain, golden_files=golden_files)


class TextRule(Part):
    """`output_contains`, `output_matches` and the two `turn_response_*` matchers, which set `turn`."""

    kind: Literal["output_contains", "output_matches", "turn_response_contains", "turn_response_not_contains"]
    all: list[str] = []
    any: list[str] = []
    none: list[str] = []
    turn: int | None = None

    def expects(self) -> Expected:
        if self.kind == "output_matches":
            return Expected.of_patterns(self.all, self.any, self.none)
        return Expected(self.all, [self.any], self.none)


class ToolRule(Part):
    kind: Literal["tool_called", "tool_called_in_turn", "tool_not_called_in_turn"]
    name: str
    args: dict[str, Any] = {}
    turn: int | None = None

    def expects(self) -> Expected:
        values = [str(value) for value in self.args.values()]
        if self.kind == "tool_not_called_in_turn":
            return Expected(forbidden=values)
        return Expected(required=values)


class FilesRule(Part):
    kind: Literal["files_exist", "files_not_exist"]
    paths: list[str]

    def expects(self) -> Expected:
        """No text: a skill has to name the files that it writes."""
        return Expected()


class ExitCodeRule(Part):
    kind: Literal["exit_code"] = "exit_code"
    code: int

    def expects(self) -> Expected:
        return Expected()


class View(Part):
    """One part of what an agent did."""

    source: Literal["reply", "trace", "created_files", "mock_calls", "file"] = "reply"
    path: str = ""


class MatchRule(Part):
    kind: Literal["matches"] = "matches"
    pattern: str
    javascript_flags: str | None = None
    """None for an RE2 pattern."""
    view: View = View()
    count: int | None = None
    """How often it must match. None is once or more."""

    def expects(self) -> Expected:
        if self.view.source == "created_files":
            return Expected()
        if self.count == 0:
            return Expected.of_patterns([], [], [self.pattern])
        return Expected.of_patterns([self.pattern], [], [])


class CallPattern(Part):
    tool: str
    input_match: str = ""
    """A JavaScript pattern over the call's input as JSON."""
    plugin: str = ""
    """For `Skill`, the name that may stand before a skill's own."""


class CallCountRule(Part):
    kind: Literal["tool_used"] = "tool_used"
    call: CallPattern
    least: int = 1
    most: int | None = None

    def expects(self) -> Expected:
        if self.most == 0:
            return Expected.of_patterns([], [], [self.call.input_match])
        return Expected.of_patterns([self.call.input_match], [], [])


class CallOrderRule(Part):
    kind: Literal["tool_order"] = "tool_order"
    before: CallPattern
    after: CallPattern

    def expects(self) -> Expected:
        return Expected.of_patterns([self.before.input_match, self.after.input_match], [], [])


class CallInputRule(Part):
    """Every call of the tool has a value at `key` that is of the type, matches the pattern, or is among `values`."""

    kind: Literal["tool_input"] = "tool_input"
    tool: str
    key: str
    json_type: str = ""
    pattern: str = ""
    flags: str = ""
    values: list[str] = []

    def expects(self) -> Expected:
        return Expected.together([Expected(alternatives=[self.values]), Expected.of_patterns([self.pattern], [], [])])


class GlobRule(Part):
    kind: Literal["file_matches"] = "file_matches"
    glob: str
    exists: bool = True
    only_created: bool = False

    def expects(self) -> Expected:
        return Expected()


PatternRule = MatchRule | CallCountRule | CallOrderRule | CallInputRule | GlobRule
"""The rules that skill-up's YAML has no words for."""
Rule = TextRule | ToolRule | FilesRule | ExitCodeRule | PatternRule


class RuleJudge(Part):
    type: Literal["rule_based"] = "rule_based"
    id: str | None = None
    """Set for the members of a `judges` list, and only for them."""
    success: list[Rule] = []
    failure: list[Rule] = []

    def expects(self) -> Expected:
        wanted = [rule.expects() for rule in self.success]
        unwanted = [rule.expects().inverted() for rule in self.failure]
        return Expected.together(wanted + unwanted)


class Metric(Part):
    id: str
    required: bool = False
    min_score: float | None = None
    evidence_required: bool = False


class ScriptJudge(Part):
    type: Literal["script"] = "script"
    id: str | None = None
    script: Asset
    timeout_seconds: int = 30
    metrics: list[Metric] = []

    def expects(self) -> Expected:
        return Expected(judge_scripts=[self.script.data])


class JudgeContext(Part):
    """With its profile already applied."""

    profile: Literal["standard", "minimal"] = "standard"
    final_message: Inclusion = "include"
    transcript: Inclusion = "file_ref"
    workspace_diff: Inclusion = "file_ref"
    generated_files: Literal["index", "include", "omit"] = "index"
    max_bytes: int = 65536
    transcript_max_turns: int | None = None
    workspace_diff_max_lines: int | None = None
    attachments: list[Asset] = []
    focus: View | None = None
    """If set, the judge sees this in the place of the agent's files."""


class AgentJudge(Part):
    type: Literal["agent_judge"] = "agent_judge"
    id: str | None = None
    criteria: list[str]
    reference: str = ""
    """The expected output of an evals.json case, shown to the judge."""
    model: str | None = None
    engine: EngineConfig | None = None
    pass_threshold: float = 0.7
    timeout_seconds: int | None = None
    skills: list[SkillSource] = []
    output_mode: Literal["final_message", "file"] = "final_message"
    context: JudgeContext = JudgeContext()

    def expects(self) -> Expected:
        references = [self.reference] if self.reference else []
        return Expected(criteria=self.criteria, references=references)


Judge = RuleJudge | ScriptJudge | AgentJudge


class AgentSetup(Part):
    """How a case of `claude plugin eval` wants its agent started."""

    max_steps: int | None = None
    """If set, a run that reaches this limit or its time limit is graded as it stands."""
    env: dict[str, str] = {}
    model: str | None = None
    system_prompt: str = ""
    disallowed_tools: list[str] = []
    history: Asset | None = None

    @property
    def needs_claude_code(self) -> bool:
        return bool(self.system_prompt or self.disallowed_tools or self.history)


class Case(Part):
    id: str
    title: str = ""
    description: str = ""
    tag: str = ""
    file: str = ""
    """Where it is written, from the skill root. Several cases may share one JSON file."""
    line: int | None = None
    prompt: str | None = None
    turns: list[Turn] = []
    scenario: str | None = None
    context: Context = Context()
    timeout_seconds: int | None = 300
    """None is unlimited."""
    max_turns: int = 10
    expect: Expect = Expect()
    judges: list[Judge] = []
    should_trigger: bool | None = None
    mcp_servers: list[McpServer] = []
    collect_artifacts: list[str] = []
    generated: bool = False
    """Written by upper: its trials get none of the user's credentials but the model's."""
    needs_service: str | None = None
    """The real service that it would reach. It is skipped unless the user allows that."""
    agent: AgentSetup = AgentSetup()
    skill_only_judges: list[str] = []
    """The ids of the judges that a run without the skill leaves out."""

    @property
    def has_checks(self) -> bool:
        """Whether anything is checked, apart from whether the skill loads."""
        return bool(self.judges) or self.expect != Expect() or any(turn.post_condition for turn in self.turns)

    @property
    def inputs(self) -> list[str]:
        """What the user says, turn by turn."""
        return [self.prompt] if self.prompt else [turn.content or turn.respond or "" for turn in self.turns]

    def without_skill(self) -> "Case":
        """Return the case without the checks that only a run with the skill could pass."""
        judges = [judge for judge in self.judges if judge.id not in self.skill_only_judges]
        return self.model_copy(update={"should_trigger": None, "judges": judges})

    def expects(self) -> Expected:
        """What all of its checks look for."""
        conditions = [turn.post_condition for turn in self.turns if turn.post_condition]
        checks: list[Expect | PostCondition | Judge] = [self.expect, *conditions, *self.judges]
        return Expected.together(check.expects() for check in checks)


class Settings(Part):
    """What all cases of a suite run under."""

    engine: EngineConfig | None = None
    environment: Environment = Environment()
    skills: list[SkillSource] = [SkillSource()]
    simulator: Simulator | None = None
    max_retries: int = 0
    retry_on: list[RetryReason] = []


class Suite(Part):
    format: Literal["skill-up", "evals-json", "plugin-eval"]
    file: str
    """The main file, from the skill root. For `claude plugin eval`, the suite's folder."""
    cases: list[Case]
    settings: Settings = Settings()
    parallelism: int = DEFAULT_PARALLELISM
    baseline: bool = False
    report_formats: list[str] = []
    paths: frozenset[str] = frozenset()
    """Every file and folder of the suite, from the skill root: cases, fixtures, judge scripts, golden files."""
    problems: list[Problem] = []
    broken_cases: dict[str, Problem] = {}
    """Cases that could not be read, by id, with their first error. They are not in `cases`."""

    def owns(self, path: str) -> bool:
        """Whether a path from the skill root belongs to the suite, and so must never reach a trial."""
        parts = path.split("/")
        return parts[0] == "evals" or any("/".join(parts[:n]) in self.paths for n in range(1, len(parts) + 1))
