"""A case's graders, each as a judge that has the grader's name."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from upper.skill.document import Node
from upper.suite.fields import Fields
from upper.suite.loading import Loading, Source
from upper.suite.model import (
    AgentJudge,
    CallCountRule,
    CallOrderRule,
    CallPattern,
    GlobRule,
    Judge,
    JudgeContext,
    MatchRule,
    Rule,
    RuleJudge,
    View,
)
from upper.suite.patterns import count_matches
from upper.suite.plugin_eval.markdown import read_page
from upper.suite.plugin_eval.values import asset_in_case, javascript_pattern

_KEYS = {
    "regex": "pattern flags target match",
    "tool_used": "tool input_match min max",
    "tool_order": "before after",
    "file_exists": "path exists",
    "llm": "criteria focus",
    "baseline": "baseline_file criteria",
}
_BODY_KEYS = {"regex": "pattern", "llm": "criteria", "baseline": "criteria"}
_VIEWS = {
    "last_message": View(),
    "trace": View(source="trace"),
    "files": View(source="created_files"),
    "mock_calls": View(source="mock_calls"),
}


@dataclass(frozen=True)
class Grader:
    judge: Judge
    arm: str | None

    @property
    def skill_calls(self) -> CallCountRule | None:
        """Its rule, if it counts calls of the tool that loads a skill."""
        rule = self.judge.success[0] if isinstance(self.judge, RuleJudge) else None
        if isinstance(rule, CallCountRule) and rule.call.tool == "Skill":
            return rule
        return None

    @property
    def needs_the_skill(self) -> bool:
        return self.arm == "with-only" or (self.arm is None and self.skill_calls is not None)


@dataclass(frozen=True)
class GraderReader:
    loading: Loading
    case: str
    """The case's folder."""
    plugin: str

    def read_all(self, listing: Fields | None) -> list[Grader]:
        """Read those that case.yaml lists, then those in `graders/`."""
        found = []
        if listing:
            found += [self._read(listing.source, node) for node in listing.items("graders")]
        for path in self.loading.listing(f"{self.case}/graders", ".md"):
            page = read_page(self.loading, path)
            if page:
                found.append(self._read(page.source, page.source.root, PurePosixPath(path).stem, page.body))
        return [grader for grader in found if grader]

    def _read(self, source: Source, node: Node, file_name: str = "", body: str = "") -> Grader | None:
        stated = node.get("type")
        kind = str(stated.value) if stated else ""
        if kind not in _KEYS:
            source.report("error", f"a grader needs a `type`: {', '.join(_KEYS)}", (stated or node).line)
            return None
        fields = Fields(source, node, "", f"type name weight arm {_KEYS[kind]}", strict=True)
        if body and kind in _BODY_KEYS:
            fields.entries.setdefault(_BODY_KEYS[kind], Node(body, node.line))
        if not file_name:
            fields.need("name")
        name = fields.text("name") or file_name
        arm = fields.choice("arm", ("with-only", "both"))
        if kind == "llm":
            return Grader(_model_judge(fields, name), arm)
        if kind == "baseline":
            return Grader(self._baseline_judge(fields, name), arm)
        return Grader(RuleJudge(id=name, success=[self._rule(kind, fields)]), arm)

    def _rule(self, kind: str, fields: Fields) -> Rule:
        if kind == "regex":
            return _regex(fields)
        if kind == "tool_order":
            return CallOrderRule(before=self._ordered(fields, "before"), after=self._ordered(fields, "after"))
        if kind == "file_exists":
            fields.need("path")
            glob = fields.workspace_path("path") or ""
            return GlobRule(glob=glob, exists=fields.flag("exists") is not False, only_created=True)
        least, most = fields.integer("min"), fields.integer("max")
        if least is None:
            least = 1
        if most is not None and most < least:
            fields.error(f"no run can pass, since `min` is {least}; to forbid a tool, set `min` and `max` to 0", "max")
        return CallCountRule(call=self._call(fields), least=least, most=most)

    def _ordered(self, fields: Fields, key: str) -> CallPattern:
        if fields.has(key) and isinstance(fields.entries[key].value, dict):
            return self._call(fields.section(key, "tool input_match"))
        return CallPattern(tool=fields.required(key))

    def _call(self, fields: Fields) -> CallPattern:
        tool = fields.required("tool")
        pattern = javascript_pattern(fields, "input_match", fields.text("input_match") or "")
        return CallPattern(tool=tool, input_match=pattern, plugin=self.plugin if tool == "Skill" else "")

    def _baseline_judge(self, fields: Fields, name: str) -> AgentJudge:
        fields.need("baseline_file")
        stored = asset_in_case(fields, "baseline_file", self.case, "the baseline run")
        context = JudgeContext(workspace_diff="omit", generated_files="omit", attachments=[stored] if stored else [])
        criterion = f"This run is no worse than the attached baseline run, judged by: {fields.required('criteria')}"
        return AgentJudge(id=name, criteria=[criterion], pass_threshold=1, context=context)


def loads_skill(call: CallPattern, name: str) -> bool:
    """Whether the pattern matches the call that loads this skill, with or without its plugin's prefix."""
    inputs = (f'{{"skill":"{name}"}}', f'{{"skill":"{call.plugin}:{name}"}}')
    return call.tool == "Skill" and any(count_matches(call.input_match, "", given) for given in inputs)


def _regex(fields: Fields) -> MatchRule:
    flags = fields.text("flags") or ""
    pattern = javascript_pattern(fields, "pattern", fields.required("pattern"), flags)
    mode = fields.text("match") or "contains"
    counted = re.fullmatch(r"count:([0-9]{1,9})", mode)
    count = None
    if counted:
        count = int(counted[1])
    elif mode == "not_contains":
        count = 0
    elif mode != "contains":
        fields.error(f"`match` takes contains, not_contains or count:N, not `{mode}`", "match")
    return MatchRule(pattern=pattern, javascript_flags=flags, view=_view(fields, "target"), count=count)


def _view(fields: Fields, key: str) -> View:
    if fields.has(key) and isinstance(fields.entries[key].value, dict):
        file = fields.section(key, "source path")
        file.need("source", "path")
        file.choice("source", ("file",))
        return View(source="file", path=file.workspace_path("path") or "")
    return _VIEWS[fields.choice(key, tuple(_VIEWS)) or "last_message"]


def _model_judge(fields: Fields, name: str) -> AgentJudge:
    """The judge sees its focus and nothing else."""
    focus = _view(fields, "focus")
    context = JudgeContext(transcript="omit", workspace_diff="omit", generated_files="omit")
    if focus.source == "trace":
        # As any transcript, and so without the skill's own text.
        context = context.model_copy(update={"transcript": "include"})
    elif focus.source == "mock_calls":
        context = context.model_copy(update={"final_message": "omit", "focus": focus})
    elif focus.source != "reply":
        context = context.model_copy(update={"final_message": "omit", "generated_files": "include", "focus": focus})
    return AgentJudge(id=name, criteria=[fields.required("criteria")], pass_threshold=1, context=context)
