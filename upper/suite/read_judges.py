"""Judges, and what a case's judge inherits from the suite's."""

import re
from collections.abc import Callable
from typing import get_args

from upper.suite.fields import Fields
from upper.suite.markers import PLACEHOLDER_JUDGE, is_placeholder
from upper.suite.model import AgentJudge, Asset, Inclusion, Judge, JudgeContext, Metric, RuleJudge, ScriptJudge
from upper.suite.read_checks import read_rules
from upper.suite.read_settings import read_engine, read_skills

_OWN_KEYS = {"rule_based": "success failure", "script": "script_path metrics", "agent_judge": "criteria skills"}
_KEYS = f"type {' '.join(_OWN_KEYS.values())} model engine pass_threshold timeout_seconds output context id"
_CONTEXT_KEYS = "profile final_message transcript workspace_diff generated_files limits attachments"
_LIMIT_KEYS = "max_bytes transcript_max_turns workspace_diff_max_lines"
_MINIMAL = {"final_message": "truncate", "transcript": "omit", "workspace_diff": "omit", "generated_files": "omit"}


class SuiteJudges:
    """The `judge` or `judges` of a suite's main file, if it has either."""

    def __init__(self, top: Fields | None = None) -> None:
        self._single = top.section("judge", _KEYS) if top and top.has("judge") else None
        self._members = _members(top) if top else []
        if self._single and self._single.present("success failure script_path criteria"):
            self._single.need("type")
        # Its script and criteria matter only to the cases that have no judge of their own.
        if self._single and _kind(self._single) != "script":
            read_rules(self._single, "success")
            read_rules(self._single, "failure")
            _agent_judge(self._single, None, None)

    def for_case(self, case: Fields) -> list[Judge]:
        if case.has("judges"):
            return _members(case)
        own = case.section("judge", _KEYS)
        if own.has("type"):
            return _alone(_judge(own, self._single, None))
        if own.entries and (self._members or own.present("success failure script_path criteria")):
            own.error("this judge has no `type`, so it would check nothing; add rule_based, script or agent_judge")
        elif own.entries:
            own.warn("this judge has no `type` and is ignored")
        return _alone(_judge(self._single, None, None)) if self._single and self._single.has("type") else self._members


def _alone(judge: Judge) -> list[Judge]:
    """A `rule_based` judge with no rules is how a case does without the suite's judge."""
    return [] if judge == RuleJudge() else [judge]


def _members(parent: Fields) -> list[Judge]:
    if not parent.has("judges"):
        return []
    parent.need_one("judge judges")
    members: dict[str, Judge] = {}
    for entry in parent.sections("judges", _KEYS):
        name = entry.required("id")
        entry.need("type")
        if name in members:
            entry.error(f"duplicate judge id `{name}`", "id")
        elif name and not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
            entry.error("a judge's id starts with a lower-case letter and holds only those, digits, - and _", "id")
        members[name] = _judge(entry, None, name)
    return list(members.values())


def _kind(judge: Fields) -> str | None:
    kind = judge.choice("type", tuple(_OWN_KEYS))
    for other, keys in _OWN_KEYS.items():
        for key in judge.present(keys) if kind not in (None, other) else ():
            if judge.entries[key].value:
                judge.warn(f"`{key}` is ignored: it belongs to `type: {other}`, and this judge is `{kind}`", key)
    return kind


def _holder(own: Fields, inherited: Fields | None) -> Callable[[str], Fields]:
    return lambda keys: inherited if inherited and not own.present(keys) else own


def _judge(judge: Fields, inherited: Fields | None, name: str | None) -> Judge:
    kind = _kind(judge)
    if kind == "agent_judge":
        judge.need("criteria")
        return _agent_judge(judge, inherited, name)
    if kind == "script":
        judge.need("script_path")
        if (script := judge.asset("script_path")) and not script.data.strip():
            judge.warn(f"the script `{script.path}` is empty, so any answer passes it", "script_path")
        return ScriptJudge(
            id=name,
            script=script or Asset(path="", data=b""),
            timeout_seconds=_holder(judge, inherited)("timeout_seconds").integer("timeout_seconds") or 30,
            metrics=[_metric(entry) for entry in judge.sections("metrics", "id required min_score evidence_required")],
        )
    return RuleJudge(id=name, success=read_rules(judge, "success"), failure=read_rules(judge, "failure"))


def _metric(entry: Fields) -> Metric:
    return Metric(
        id=entry.required("id"),
        required=bool(entry.flag("required")),
        min_score=entry.fraction("min_score"),
        evidence_required=bool(entry.flag("evidence_required")),
    )


def _agent_judge(judge: Fields, inherited: Fields | None, name: str | None) -> AgentJudge:
    holder = _holder(judge, inherited)
    runner = holder("model engine")
    if runner.has("model") and runner.has("engine"):
        runner.need_one("model engine")
    threshold = holder("pass_threshold").fraction("pass_threshold")
    mode = holder("output").section("output", "mode").choice("mode", ("final_message", "file"))
    contexts = judge.section("context", _CONTEXT_KEYS), inherited and inherited.section("context", _CONTEXT_KEYS)
    return AgentJudge(
        id=name,
        criteria=judge.texts("criteria"),
        model=None if is_placeholder(runner, "model", PLACEHOLDER_JUDGE) else runner.text("model") or None,
        engine=read_engine(runner),
        pass_threshold=0.7 if threshold is None else threshold,
        timeout_seconds=holder("timeout_seconds").integer("timeout_seconds") or None,
        skills=read_skills(judge, for_judge=True),
        output_mode="file" if mode == "file" else "final_message",
        context=_context(*contexts),
    )


def _context(own: Fields, inherited: Fields | None) -> JudgeContext:
    holder = _holder(own, inherited)
    limit = _holder(own.section("limits", _LIMIT_KEYS), inherited and inherited.section("limits", _LIMIT_KEYS))
    options = {
        "profile": ("standard", "minimal"),
        "generated_files": ("index", "include", "omit"),
        **dict.fromkeys(("final_message", "transcript", "workspace_diff"), get_args(Inclusion)),
    }
    chosen = {key: value for key in options if (value := holder(key).choice(key, options[key]))}
    limits = {key: number for key in _LIMIT_KEYS.split() if (number := limit(key).integer(key))}
    attachments = []
    for entry in holder("attachments").sections("attachments", "path label"):
        entry.need("path")
        if asset := entry.asset("path", entry.text("label") or ""):
            attachments.append(asset)
    profile = _MINIMAL if chosen.get("profile") == "minimal" else {}
    return JudgeContext.model_validate({**profile, **chosen, **limits, "attachments": attachments})
