"""From what the agent did to a status: `expect` first, then the judges."""

from dataclasses import dataclass
from typing import Any

from upper.evaluate.budget import Budget
from upper.evaluate.faults import Deadline, TrialFault, fault_of
from upper.evaluate.grading.checks import Observed, distinct, expect_checks, free_checks
from upper.evaluate.grading.material import Changes
from upper.evaluate.grading.model_judge import ModelJudge, criteria_checks
from upper.evaluate.grading.rules import judge_by_rules
from upper.evaluate.grading.script_judge import judge_by_script, script_checks
from upper.evaluate.grading.text_checks import check, post_condition_checks
from upper.evaluate.grading.verdict import Verdict, assertion_of, skipped, unjudged
from upper.evaluate.install import skill_name_of
from upper.evaluate.masking import for_judges
from upper.evaluate.trial.workspace import Workspace
from upper.results.trial import Assertion, Check, Trial
from upper.results.write import grading_json
from upper.suite.model import AgentJudge, Case, Judge, RuleJudge, ScriptJudge
from upper.system.errors import UpperError

_EXPECT_FAILED = "Skipped, since an expect check failed."


def declared_checks(case: Case) -> list[Check]:
    """Every check that a trial of this case has, none of them evaluated."""
    checks = [] if case.should_trigger is None else [trigger_check(case.should_trigger, None, [])]
    for number, turn in enumerate(case.turns, 1):
        if turn.post_condition and turn.post_condition.on_fail == "fail":
            checks += post_condition_checks(turn.post_condition, number, "")
    checks += free_checks(case, Observed())
    checks += [item for judge in case.judges if not isinstance(judge, RuleJudge) for item in _paid_checks(judge)]
    return [item.model_copy(update={"passed": None, "evidence": ""}) for item in distinct(checks or [_finishes()])]


def trigger_check(wanted: bool, loaded: bool | None, others: list[str]) -> Check:
    text = "the skill is loaded" if wanted else "the skill is not loaded"
    if loaded is None:
        return check(text, None, "This engine cannot tell whether a skill was loaded.")
    instead = f" It loaded {', '.join(others)}." if others else ""
    evidence = "The agent loaded the skill." if loaded else "The agent did not load the skill."
    return check(text, loaded == wanted, evidence + instead)


def _finishes() -> Check:
    """A case that checks nothing can still run out of time."""
    return check("the agent finishes", True, "It finished.")


def _paid_checks(judge: ScriptJudge | AgentJudge) -> list[Check]:
    return script_checks(judge) if isinstance(judge, ScriptJudge) else criteria_checks(judge)


@dataclass
class Grading:
    workspace: Workspace
    seen: Observed
    changes: Changes
    meter: Budget

    def grade(self, trial: Trial) -> None:
        case = self.workspace.request.case
        gates = {f"expect.{kind}": checks for kind, checks in expect_checks(case.expect, self.seen).items()}
        if case.should_trigger is not None:
            trigger = trigger_check(case.should_trigger, trial.skill_loaded, trial.other_skills_loaded)
            gates = gates if trigger.passed is None else {"should_trigger": [trigger], **gates}
        trial.checks += [item for checks in gates.values() for item in checks]
        trial.assertions = [assertion_of(name, checks) for name, checks in gates.items()]
        passed = all(assertion.passed for assertion in trial.assertions)
        if gates:
            trial.details["gates"] = _gates_json(trial.assertions)
        verdicts = [(judge, self._verdict(judge) if passed else self._not_asked(judge)) for judge in case.judges]
        trial.checks = distinct([*trial.checks, *(item for _, it in verdicts for item in it.checks)] or [_finishes()])
        trial.status = "PASS" if passed and all(verdict.status == "PASS" for _, verdict in verdicts) else "FAIL"
        trial.details["grading"] = {"turns_total": len(case.turns) or trial.turns}
        unscored = [{"text": item.text, "evidence": item.evidence} for item in trial.checks if item.unseen]
        if unscored:
            trial.details["grading"]["unscored"] = unscored
        if any(judge.id for judge in case.judges):
            _record_members(trial, verdicts)
        else:
            _record_single(trial, verdicts)
        if broken := next((verdict for _, verdict in verdicts if verdict.fault), None):
            trial.status, trial.fault, trial.error = "ERROR", broken.fault, broken.error
            trial.details["grading"]["error_reason"] = broken.error

    def _not_asked(self, judge: Judge) -> Verdict:
        """Rules are free, so their checks count even when `expect` has failed."""
        verdict = judge_by_rules(judge, self.seen) if isinstance(judge, RuleJudge) else unjudged(_paid_checks(judge))
        return Verdict("SKIP", verdict.checks, skipped(verdict.assertions, _EXPECT_FAILED))

    def _verdict(self, judge: Judge) -> Verdict:
        if isinstance(judge, RuleJudge):
            return judge_by_rules(judge, self.seen)
        clock, seen = Deadline(None), for_judges(self.seen)
        files: dict[str, bytes] = {}
        try:
            if isinstance(judge, ScriptJudge):
                verdict = judge_by_script(judge, self.workspace, seen)
            else:
                verdict = ModelJudge(judge, self.workspace, seen, self.changes, self.meter, files).verdict()
        except (TrialFault, UpperError) as error:
            verdict = unjudged(_paid_checks(judge))
            verdict.status, verdict.fault = "ERROR", fault_of(error, "judge")
            verdict.error = f"the judge{f' {judge.id}' if judge.id else ''} failed: {error}"
        verdict.files, verdict.duration_ms = {**files, **verdict.files}, clock.elapsed_ms
        return verdict


def _record_single(trial: Trial, verdicts: list[tuple[Judge, Verdict]]) -> None:
    for judge, verdict in verdicts:
        trial.assertions += verdict.assertions
        trial.files |= {f"judge/{name}": data for name, data in verdict.files.items()}
        trial.details |= {f"judge_{key}": value for key, value in _extras(judge, verdict).items() if value}
        if isinstance(judge, AgentJudge) and verdict.status != "SKIP":
            trial.details["grading"]["judge_context"] = {"profile": judge.context.profile}


def _record_members(trial: Trial, verdicts: list[tuple[Judge, Verdict]]) -> None:
    trial.assertions, rows = [], []
    for judge, verdict in verdicts:
        graded = verdict.status in ("PASS", "FAIL")
        failed = [f"{item.text}: {item.evidence}" for item in verdict.assertions if not item.passed]
        evidence = verdict.error or (" ".join([f"{verdict.status}.", *failed]) if graded else _EXPECT_FAILED)
        text, passed, unasked = f"judge {judge.id} ({judge.type})", verdict.status == "PASS", verdict.status == "SKIP"
        trial.assertions.append(Assertion(text=text, passed=passed, skipped=unasked, evidence=evidence))
        trial.files |= {f"judge/{judge.id}/{name}": data for name, data in verdict.files.items()}
        extras = _extras(judge, verdict)
        optional = {
            "result": graded and grading_json(verdict.status, verdict.assertions, trial.turns),
            "error": verdict.error,
            "skip_reason": unasked and _EXPECT_FAILED,
            "artifacts_dir": verdict.files and f"outputs/judge/{judge.id}",
            "recovery": extras["recovery"],
            "judge_skills": extras["skills"],
        }
        row = {"id": judge.id, "type": judge.type, "status": verdict.status, "duration_ms": verdict.duration_ms}
        rows.append({**row, **{key: value for key, value in optional.items() if value}})
    trial.details["judge_results"] = rows
    if spent := sum(verdict.duration_ms for _, verdict in verdicts):
        trial.details["judge_duration_ms"] = spent


def _extras(judge: Judge, verdict: Verdict) -> dict[str, Any]:
    sources = judge.skills if isinstance(judge, AgentJudge) else []
    return {
        "duration_ms": verdict.duration_ms,
        "recovery": verdict.corrected and {"recovered": True, "reason": "the first reply could not be read"},
        "skills": [{"source": "local_path", "path": source.path, "name": skill_name_of(source)} for source in sources],
    }


def _gates_json(assertions: list[Assertion]) -> dict[str, Any]:
    rules = {item.text.removeprefix("expect."): item for item in assertions}
    failures = [{"rule": rule, "detail": item.evidence} for rule, item in rules.items() if not item.passed]
    return {"passed": not failures, "failures": failures or None, "configured_rules": list(rules)}
