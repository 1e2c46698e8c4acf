"""Prove each kind of claim. To add a kind, add it to `claims.Claim` and its prover to `PROVERS`."""

from collections.abc import Callable
from typing import Any

from upper.repair.candidate import Candidate, broken_script_tests, search_for_harm
from upper.repair.claims import (
    Claim,
    EvalsOnly,
    Gain,
    GainsOverall,
    JudgedBetter,
    Mends,
    NoHarm,
    PassesTests,
    ShowsFault,
    SiblingCase,
)
from upper.repair.findings import changed_test_files, open_findings
from upper.repair.gate import GateResult, checks_not_passed, prove_gain
from upper.repair.git.links import skill_text
from upper.repair.history import CaseHistory
from upper.repair.judged_proof import prove_judged_better
from upper.repair.measuring import find_failures, settle
from upper.repair.net_proof import pointing_to_net, prove_net_gain
from upper.repair.script_proofs import (
    adds_a_reproduction,
    cannot_run,
    mended_checks,
    prove_passes_tests,
    prove_shows_fault,
)
from upper.repair.version import Plan, Version


def exact_claim(candidate: Candidate, only_evals: bool) -> Claim:
    """Return what the patch has to prove, from what its author claims and what it really changes."""
    claim, old, new = candidate.patch.claim, candidate.old, candidate.new
    if only_evals and isinstance(claim, Mends | NoHarm | GainsOverall | JudgedBetter):
        return ShowsFault() if adds_a_reproduction(candidate) else EvalsOnly()
    if not isinstance(claim, Mends | NoHarm):
        return claim
    if isinstance(claim, NoHarm) and (claim.wanted_for != "shrink" or _size(new) < _size(old)):
        return claim
    if candidate.patch.author == "user" and mended_checks(candidate):
        return PassesTests()
    if len(new.lint_errors) < len(old.lint_errors):
        return NoHarm(wanted_for="lint")
    return claim if isinstance(claim, Mends) else Mends()


def _prove_mends(candidate: Candidate, _: Mends) -> GateResult:
    """Find the checks that fail without the patch, store them as its claim, and prove that."""
    broken = broken_script_tests(candidate)
    if broken:
        return broken
    history = candidate.run.history
    plan = {key: request for key, request in candidate.old.plan.items() if key not in candidate.patch.left_out}
    find_failures(history, plan)
    cases = history.of(plan)
    targets = _cases_to_gain_on(candidate, cases)
    if not targets:
        errors = {case.key: case.error.error for case in cases if case.error}
        if errors:
            return GateResult("inconclusive", "environment", next(iter(errors.values())), list(errors))
        detail = "no case fails without the patch; first add one that shows the fault"
        if changed_test_files(candidate.old, candidate.new):
            detail = "a patch's own tests cannot prove it; send the test alone, from a new draft, and then the fix"
        return cannot_run(candidate, open_findings(candidate.run)) or GateResult("rejected", "no_gain", detail, [])
    claim = Gain(failing={case.key: checks_not_passed(case.failure) for case in targets if case.failure})
    candidate.store_claim(claim)
    return _gate(candidate, claim)


def _cases_to_gain_on(candidate: Candidate, cases: list[CaseHistory]) -> list[CaseHistory]:
    failing = [case for case in cases if case.failure]
    if candidate.patch.author == "fixer":
        # A fixer's patch is not about what was blocked before it was asked.
        blocked = set(candidate.run.blocked_cases).difference(candidate.patch.about, candidate.patch.kept_back)
        failing = [case for case in failing if case.case_id not in blocked]
    in_doubt = [case for case in failing if case.in_doubt]
    return sorted(in_doubt or failing, key=lambda case: case.flaky)


def _prove_gain(candidate: Candidate, claim: Gain) -> GateResult:
    return broken_script_tests(candidate) or _gate(candidate, claim)


def _gate(candidate: Candidate, claim: Gain) -> GateResult:
    cases = candidate.gate_cases()
    failing = {key: checks for key, checks in claim.failing.items() if key in cases}
    return pointing_to_net(candidate, prove_gain(candidate.sampler(), cases, failing, candidate.patch.extra_rounds))


def _prove_no_harm(candidate: Candidate, claim: NoHarm) -> GateResult:
    if claim.wanted_for == "shrink" and not candidate.gate_cases():
        return GateResult("rejected", "no_gain", "with no eval case, nothing can show that the cut does no harm", [])
    if claim.wanted_for == "unproven":
        candidate.flags.append("unproven: approved by the user without a significant gain")
    return search_for_harm(candidate)


def _prove_evals_only(candidate: Candidate, _: EvalsOnly) -> GateResult:
    if not candidate.new.runnable:
        return GateResult("accepted", "eval_change", "only the evals change; some cases still do not load", [])
    history = candidate.run.history
    changed = candidate.old.cases_changed_in(candidate.new)
    plan = _only(candidate.new.plan, changed)
    history.run_until(history.of(plan), 1, "Running the new cases on the skill as it is")
    failing = [case.key for case in history.of(plan) if not case.meets_target and not case.skipped]
    detail = "only the evals change"
    if failing:
        detail += f"; the skill does not pass {', '.join(failing)}"
    return GateResult("accepted", "eval_change", detail, changed)


def _prove_sibling(candidate: Candidate, _: SiblingCase) -> GateResult:
    history, new = candidate.run.history, candidate.new
    added = candidate.old.cases_changed_in(new)
    repaired = _only(new.plan, added)
    broken = candidate.run.repair.start.plan_for([new.cases[case] for case in added])
    history.run_until([*history.of(repaired), *history.of(broken)], 1, "Running the sibling before and after")
    if not any(case.failure for case in history.of(broken)):
        detail = "the broken skill does not fail this generated case, so it would not catch the fault"
        return GateResult("rejected", "no_gain", detail, added)
    settle(history, repaired)
    ran = [case for case in history.of(repaired) if not case.skipped]
    if not ran or not all(case.meets_target for case in ran):
        detail = "the repaired skill does not pass this generated case: the case is unsound, or the repair narrow"
        return GateResult("rejected", "no_gain", detail, added)
    return GateResult("accepted", "eval_change", "only the evals change", added)


PROVERS: dict[str, Callable[[Candidate, Any], GateResult]] = {
    "mends": _prove_mends,
    "gain": _prove_gain,
    "no_harm": _prove_no_harm,
    "evals_only": _prove_evals_only,
    "sibling_case": _prove_sibling,
    "shows_fault": prove_shows_fault,
    "passes_tests": prove_passes_tests,
    "net_gain": prove_net_gain,
    "judged_better": prove_judged_better,
}


def _only(plan: Plan, case_ids: list[str]) -> Plan:
    return {key: request for key, request in plan.items() if request.case.id in case_ids}


def _size(version: Version) -> tuple[int, int]:
    """SKILL.md counts first, since it is always read: detail that moves to a reference is a shrink."""
    installed = sum(file.size for file in version.subject.installed.values())
    return len(skill_text(version.files) or ""), installed
