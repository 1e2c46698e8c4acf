"""Give a sibling case the same kinds of check as its original, with the original's settings."""

from pathlib import PurePosixPath

from pydantic import Field

from upper.author.draft import Draft
from upper.suite.loading import leaves
from upper.suite.model import (
    AgentJudge,
    Asset,
    Case,
    ExitCodeRule,
    Expect,
    FilesRule,
    Judge,
    Rule,
    RuleJudge,
    ScriptJudge,
    TextRule,
    ToolRule,
)
from upper.suite.read_json import with_ids


class SiblingDraft(Draft):
    expected_output: str = Field("", description="What a good result is, if the original has a `reference`.")
    same_judge_script: bool = Field(False, description="The original's judge script is right for this case as it is.")

    @property
    def checks_something(self) -> bool:
        return self.same_judge_script or super().checks_something


def judge_problems(draft: SiblingDraft, original: Case) -> list[str]:
    """Return how the draft's kinds of check differ from the original's."""
    if original.should_trigger is not None:
        return []
    kinds = {judge.type for judge in original.judges}
    has_script = bool(draft.judge_script or draft.same_judge_script)
    problems = []
    if "script" in kinds and not has_script:
        problems.append("the original has a judge script, so give `judge_script` or set `same_judge_script`")
    if "script" not in kinds and has_script:
        problems.append("the original has no judge script, so the sibling takes none")
    if "agent_judge" in kinds and not draft.criteria:
        problems.append("the original is graded by criteria, so give `criteria`")
    if "agent_judge" not in kinds and draft.criteria:
        problems.append("the original has no `criteria`, so the sibling takes none")
    judged_only = kinds and "rule_based" not in kinds and original.expect == Expect()
    if judged_only and draft.has_free_checks:
        problems.append("the original has no checks beside its judge, so the sibling takes none")
    return problems


def with_judges_of(original: Case, sibling: Case, draft: SiblingDraft) -> Case:
    """Return the sibling with the original's judges in their order, filled with its own values."""
    rules = next((judge for judge in sibling.judges if isinstance(judge, RuleJudge)), RuleJudge())
    expect = sibling.expect.model_copy(update={"exit_code": original.expect.exit_code})
    has_rule_judge = any(isinstance(judge, RuleJudge) for judge in original.judges)
    if has_rule_judge and not original.expect.expects().keywords:
        expect, rules = _moved_into_rules(expect, rules)
    judges: list[Judge] = []
    kinds: set[str] = set()
    for judge in original.judges:
        is_first = judge.type not in kinds
        kinds.add(judge.type)
        if isinstance(judge, ScriptJudge) and draft.same_judge_script:
            judges.append(judge)
        elif is_first:
            judges.append(_refilled(judge, sibling.id, draft, rules))
    if not has_rule_judge and (rules.success or rules.failure):
        judges.insert(0, rules.model_copy(update={"id": None}))
    return sibling.model_copy(update={"expect": expect, "judges": with_ids(judges)})


def _refilled(judge: Judge, case_id: str, draft: SiblingDraft, rules: RuleJudge) -> Judge:
    if isinstance(judge, AgentJudge):
        reference = draft.expected_output if judge.reference else ""
        return judge.model_copy(update={"criteria": draft.criteria, "reference": reference})
    if isinstance(judge, ScriptJudge):
        path = PurePosixPath(judge.script.path).with_name(f"{case_id}.py")
        if leaves(str(path)):
            path = PurePosixPath("evals/judges", path.name)
        # The writer is not asked for metrics, so its script could report none.
        return judge.model_copy(update={"script": Asset(path=str(path), data=draft.script_bytes), "metrics": []})
    success = [*rules.success, *_general_rules(judge.success, rules.success)]
    failure = [*rules.failure, *_general_rules(judge.failure, rules.failure)]
    return judge.model_copy(update={"success": success, "failure": failure})


def _general_rules(rules: list[Rule], present: list[Rule]) -> list[Rule]:
    """Return the rules that hold whatever the input is, which a draft has no words for."""
    kept: list[Rule] = []
    for rule in rules:
        names_only_a_tool = isinstance(rule, ToolRule) and not rule.args and rule.turn is None
        if (names_only_a_tool or isinstance(rule, ExitCodeRule)) and rule not in present:
            kept.append(rule)
    return kept


def _moved_into_rules(expect: Expect, judge: RuleJudge) -> tuple[Expect, RuleJudge]:
    """The original keeps its words and files under its judge, and not under `expect`."""
    moved: list[Rule] = []
    if expect.must_contain or expect.must_not_contain:
        moved.append(TextRule(kind="output_contains", all=expect.must_contain, none=expect.must_not_contain))
    if expect.files_exist:
        moved.append(FilesRule(kind="files_exist", paths=expect.files_exist))
    if expect.files_not_exist:
        moved.append(FilesRule(kind="files_not_exist", paths=expect.files_not_exist))
    rest = Expect(exit_code=expect.exit_code, file_contains=expect.file_contains)
    return rest, judge.model_copy(update={"success": [*moved, *judge.success]})
