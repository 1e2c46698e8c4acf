"""What code can tell about a failure before any model is asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from upper.evaluate.grading.model_judge import criteria_checks
from upper.evaluate.routing.deferral import deferred_to
from upper.evaluate.script_tests import CASE_ID as SCRIPT_TESTS
from upper.evaluate.subject import Subject
from upper.repair.rates import CheckRate
from upper.results.repair import Cause, Diagnosis
from upper.results.trial import Trial
from upper.skill.lint import Finding
from upper.skill.model import SKILL_FILE
from upper.suite.model import AgentJudge, CallCountRule, Case, RuleJudge, TextRule
from upper.suite.plugin_eval.graders import loads_skill
from upper.system.text import clip

_QUOTE = 300
_JUDGES_LUCK = 1 / 4
"""A model's grades vary, so a criterion that passes no more often than this still fails steadily."""
_MISSING_PROGRAM = re.compile(
    r"^.*(?:ModuleNotFoundError: No module named|Cannot find (?:module|package) '[^./]|command not found).*$",
    re.MULTILINE,
)
_MISSING_FILE = re.compile(
    r"^.*(?:No such file|does not exist|not found|can't open file|ENOENT).*$", re.MULTILINE | re.I
)
_CRASH = re.compile(r"^(?:[\w.]*(?:Error|Exception)\b.*|.*: line \d+: .*)$", re.MULTILINE)
_SKILL_PATH = re.compile(r"(?<![\w/.-])(?:\./)?((?:scripts|references|assets|templates)/[\w./-]*\w)")


@dataclass(frozen=True)
class Failure:
    key: str
    case: Case | None
    """None for a case that only a result names."""
    trial: Trial
    passes: int = 0
    runs: int = 1
    foreign: Trial | None = None
    """The same case in another tool's result."""
    success: Trial | None = None
    """A run of the same case and version that passed."""
    rates: Sequence[CheckRate] = ()
    failed_though_loaded: bool = False
    """Some run of the same case and version loaded the skill and failed."""


@dataclass(frozen=True)
class Hint:
    cause: Cause
    evidence: str
    files: tuple[str, ...] = ()
    settled: bool = False
    """Beyond doubt, so no model is asked."""


@dataclass(frozen=True)
class Group:
    """Failures that probably share a cause."""

    hint: Hint
    failures: list[Failure]
    alike: bool
    """They fail in the same way, rather than merely being left over."""

    @property
    def case_ids(self) -> list[str]:
        return list(dict.fromkeys(failure.trial.case_id for failure in self.failures))

    def diagnosis(self) -> Diagnosis:
        hint = self.hint
        return Diagnosis(cause=hint.cause, cases=self.case_ids, evidence=hint.evidence, files=list(hint.files))


def group_failures(subject: Subject, failures: Sequence[Failure], lint_errors: Sequence[Finding]) -> list[Group]:
    """Those that code knows most about come first."""
    hinted: dict[tuple[object, ...], tuple[Hint, list[Failure]]] = {}
    clusters: list[list[Failure]] = []
    for failure in failures:
        hint = hint_for(subject, failure, lint_errors)
        if hint.cause != "unknown":
            alone = failure.key if hint.cause in ("flaky", "eval") else None
            sameness = (hint.cause, hint.files, failure.trial.fault, alone)
            hinted.setdefault(sameness, (hint, []))[1].append(failure)
        elif cluster := next((c for c in clusters if _failed_ids(c[0]) & _failed_ids(failure)), None):
            cluster.append(failure)
        else:
            clusters.append([failure])
    groups = [Group(hint, members, True) for hint, members in hinted.values()]
    groups += [Group(_unexplained(cluster[0]), cluster, True) for cluster in clusters if len(cluster) > 1]
    if rest := [cluster[0] for cluster in clusters if len(cluster) == 1]:
        groups.append(Group(_unexplained(rest[0]), rest, len(rest) == 1))
    return sorted(groups, key=lambda group: (group.hint.cause == "flaky", group.hint.cause != "packaging"))


def hint_for(subject: Subject, failure: Failure, lint_errors: Sequence[Finding]) -> Hint:
    trial = failure.trial
    if not trial.measured:
        return Hint("environment", clip(trial.error or trial.stderr or "the trial gave no result", 600), settled=True)
    if failure.case is None and trial.case_id == SCRIPT_TESTS:
        return Hint("script", _unexplained(failure).evidence, settled=True)
    if failure.case and (word := _contradiction(failure.case)):
        return Hint("eval", f"the case both requires and forbids {word!r}", (failure.case.file,), settled=True)
    if failure.passes and not _fails_steadily(failure):
        return Hint("flaky", f"{failure.key} passed {failure.passes} of {failure.runs} runs of the same skill")
    found = _from_loading(subject, failure) or _from_output(subject, trial) or _from_lint(lint_errors)
    return found or _unexplained(failure)


def _fails_steadily(failure: Failure) -> bool:
    """Whether one judged criterion fails run after run, although the case has passed."""
    judges = failure.case.judges if failure.case else []
    judged = {check.id for judge in judges if isinstance(judge, AgentJudge) for check in criteria_checks(judge)}
    # A judge's threshold lets a case pass while a criterion fails, and the rates count that as a pass.
    tolerated = {check.id for check in failure.success.failed_checks} if failure.success else set()
    for rate in failure.rates:
        if rate.id not in judged:
            continue
        if rate.passed <= _JUDGES_LUCK * rate.total and rate.under_target:
            return True
        in_every_failure = rate.failed == failure.runs - failure.passes
        if rate.id in tolerated and in_every_failure and (rate.under_target or rate.failed >= rate.passed):
            return True
    return False


def _failed_ids(failure: Failure) -> set[str]:
    return {check.id for check in failure.trial.failed_checks}


def _unexplained(failure: Failure) -> Hint:
    trial = failure.trial
    checks = "; ".join(f"{check.text}: {clip(check.evidence, _QUOTE)}" for check in trial.failed_checks[:3])
    return Hint("unknown", f"{trial.case_id}: {checks or trial.error or 'failed'}")


def _contradiction(case: Case) -> str | None:
    required, forbidden = list(case.expect.must_contain), list(case.expect.must_not_contain)
    for rule in (rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success):
        if isinstance(rule, TextRule) and rule.kind == "output_contains":
            required += rule.all
            forbidden += rule.none
    return next((word for word in forbidden if any(word in needed for needed in required)), None)


def tool_output(trial: Trial) -> str:
    results = [entry.tool_result.content for entry in trial.transcript if entry.tool_result]
    return "\n".join([*results, trial.stderr, trial.response])


def _from_output(subject: Subject, trial: Trial) -> Hint | None:
    output = tool_output(trial)
    named = _SKILL_PATH.findall(subject.skill.body)
    for line in _MISSING_FILE.findall(output):
        if absent := [path for path in named if path in line and path not in subject.installed]:
            return Hint("packaging", clip(line.strip(), _QUOTE), (absent[0],))
    scripts = tuple(path for path in subject.installed if not path.endswith(".md") and path in output)
    if missing := _MISSING_PROGRAM.search(output):
        return Hint("environment", clip(missing[0].strip(), _QUOTE), scripts)
    if scripts and (crashes := _CRASH.findall(output)):
        return Hint("script", clip(crashes[-1].strip(), _QUOTE), scripts)
    return None


def _from_lint(errors: Sequence[Finding]) -> Hint | None:
    """Only a syntax error or a missing file is likely to be what fails a case that loaded the skill."""
    for finding in errors:
        if finding.rule == "syntax_error" and finding.file != SKILL_FILE:
            return Hint("script", f"{finding.file}:{finding.line}: {finding.message}", (finding.file,))
        if finding.rule == "link_missing":
            return Hint("packaging", f"{finding.file}:{finding.line}: {finding.message}", (finding.file,))
    return None


def _from_load_error(error: str) -> Hint:
    """The skill was asked for and could not be loaded, so its description is not at fault."""
    evidence = f"the skill failed to load: {clip(error, _QUOTE)}"
    cause: Cause = "environment" if _MISSING_PROGRAM.search(error) else "packaging"
    return Hint(cause, evidence, (SKILL_FILE,))


def _from_loading(subject: Subject, failure: Failure) -> Hint | None:
    trial = failure.trial
    wanted = failure.case is None or failure.case.should_trigger is not False
    if trial.skill_loaded is None or trial.skill_loaded == wanted:
        return None
    if wanted and trial.load_error:
        return _from_load_error(trial.load_error)
    for problem in subject.skill.problems:
        if wanted and problem.severity == "error":
            return Hint("packaging", f"the skill never loaded: {problem.message}", (SKILL_FILE,))
    if not _loading_matters(subject, failure):
        return None
    instead = f"; {', '.join(trial.other_skills_loaded)} did" if trial.other_skills_loaded else ""
    what = f"the skill never loaded{instead}" if wanted else "the skill loaded for a request that is not for it"
    return Hint("trigger", what, (SKILL_FILE,))


def _loading_matters(subject: Subject, failure: Failure) -> bool:
    """Whether the choice of skill can explain the failure. A case that checks that choice leaves no doubt."""
    case = failure.case
    if case is None or case.should_trigger is not None:
        return True
    hands_over = subject.deferred_skills(case) or deferred_to(case, failure.trial.other_skills_loaded)
    return not (failure.failed_though_loaded or hands_over or _forbids_loading(case, subject.skill.name))


def _forbids_loading(case: Case, skill: str) -> bool:
    for rule in (rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success):
        if isinstance(rule, CallCountRule) and rule.most == 0 and loads_skill(rule.call, skill):
            return True
    return False
