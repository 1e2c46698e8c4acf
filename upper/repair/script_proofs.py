"""Prove the claims that rest on a script test. Such a test is deterministic, so they need no agent run."""

from collections.abc import Sequence
from dataclasses import replace

from upper.evaluate.script_test_files import changed_script_tests
from upper.findings.basis import Basis, NoBasis, find_quotation, verify_basis
from upper.findings.case_check import CaseDidNotRun, show_case_failure
from upper.findings.reproduction import Unsound
from upper.findings.script_check import describe_failure, show_failure
from upper.repair.candidate import Candidate, broken_script_tests, search_for_harm
from upper.repair.claims import PassesTests, ShowsFault
from upper.repair.findings import changed_test_files, passes, script_trial, with_script_tests
from upper.repair.gate import GateResult
from upper.repair.journal import Began, Found, Searched
from upper.repair.searched_tip import SearchedTip
from upper.results.finding import Finding
from upper.system.text import clip, plural


def adds_a_reproduction(candidate: Candidate) -> bool:
    """Tell whether a patch of tests alone is meant to show a fault: its author says so, or a new test fails."""
    patch = candidate.patch
    if patch.author != "user" or candidate.new.plan_error:
        return False
    return bool(patch.user_words or patch.quotation or _newly_failing(candidate))


def mended_checks(candidate: Candidate) -> list[str]:
    """Return the script tests that fail without the patch and pass with it. The patch's own tests do not count."""
    run, old = candidate.run, candidate.old
    before = script_trial(run, old) if old.runnable else None
    if before is None or not before.failed_checks:
        return []
    after = script_trial(run, candidate.with_the_old_tests)
    passing = {check.id for check in after.checks if check.passed} if after else set()
    return [check.text for check in before.failed_checks if check.id in passing]


def prove_passes_tests(candidate: Candidate, claim: PassesTests) -> GateResult:
    """Accept a patch with which a failing script test passes, unless it does harm."""
    run, old, new = candidate.run, candidate.old, candidate.with_the_old_tests
    if claim.test and not passes(run, new, claim.test):
        trial = script_trial(run, new, claim.test)
        why = describe_failure(trial.failed_checks) or trial.error if trial else ""
        refusal = GateResult("rejected", "no_gain", f"{claim.test} does not pass with the patch. {why}", [claim.test])
        return cannot_run(candidate, [claim.test]) or refusal
    if candidate.switched_off_tests:
        return candidate.switched_off_tests
    mended = mended_checks(candidate)
    if not mended:
        return GateResult("rejected", "no_gain", "No script test that failed passes with the patch.", [])
    tests = []
    for item in with_script_tests(run.repair.journal):
        test = str(item.finding.test)
        if test in old.files and not passes(run, old, test) and passes(run, new, test):
            tests.append(test)
    what = ", ".join(tests) or plural(len(mended), "script test")
    gain = GateResult("accepted", "gain", f"Failing without the patch and passing with it: {what}.", tests)
    if claim.shares_harm_search or not candidate.gate_cases():
        later = " The suite is run once for all the audit's patches." if claim.shares_harm_search else ""
        return broken_script_tests(candidate) or replace(gain, detail=gain.detail + later)
    harm = search_for_harm(candidate)
    return replace(gain, detail=f"{gain.detail} {harm.detail}") if harm.verdict == "accepted" else harm


def cannot_run(candidate: Candidate, tests: Sequence[str]) -> GateResult | None:
    """Leave the patch undecided if one of these tests cannot run here even without it."""
    for test in tests:
        before = script_trial(candidate.run, candidate.old, test) if test in candidate.old.files else None
        if before and before.status in ("SKIP", "ERROR"):
            detail = f"{test} cannot run. {before.error or before.checks[0].evidence}"
            return GateResult("inconclusive", "environment", detail, [test])
    return None


def neutralised_reproduction(candidate: Candidate) -> GateResult | None:
    """Refuse a patch with which a finding's test passes only thanks to what the patch does to the tests."""
    run, old, new = candidate.run, candidate.old, candidate.new
    if old.plan_error or new.plan_error or not changed_script_tests(old.files, new.files):
        return None
    for item in with_script_tests(run.repair.journal):
        test = str(item.finding.test)
        if test in old.files and passes(run, new, test) and not passes(run, candidate.with_the_old_tests, test):
            detail = f"It makes {test} pass without changing the skill. Mend the skill instead."
            return GateResult("rejected", "no_gain", detail, [test])
    return None


def prove_shows_fault(candidate: Candidate, claim: ShowsFault) -> GateResult:
    if claim.test:
        # upper checked this test when it was found. An earlier patch may have mended its fault since.
        verb = "passes already" if passes(candidate.run, candidate.new, claim.test) else "fails on the skill as it is"
        return GateResult("accepted", "eval_change", f"It only adds {claim.test}, which {verb}.", [claim.test])
    try:
        found = _check_the_users_tests(candidate)
    except (Unsound, NoBasis) as error:
        return GateResult("rejected", "no_gain", f"It reproduces no fault. {error}", [])
    except CaseDidNotRun as error:
        return GateResult("inconclusive", "environment", str(error), [error.trials[0].case_id])
    journal = candidate.run.repair.journal
    journal.append(Searched(key=candidate.patch.files, fix=len(journal.all(Began)), found=found))
    names = [str(item.finding.case or item.finding.test) for item in found]
    detail = f"Reproduced by {', '.join(names)}, which no later patch of this repair may change."
    return GateResult("accepted", "eval_change", detail, names)


def _check_the_users_tests(candidate: Candidate) -> list[Found]:
    """Hold a reproduction that came through `try` to the rules for upper's own."""
    run, patch, old, new = candidate.run, candidate.patch, candidate.old, candidate.new
    tests = _newly_failing(candidate)
    cases = [case for case in new.cases if case not in old.cases]
    if not tests and not cases:
        raise Unsound("It adds no eval case, and no script test that fails.")
    found = []
    inputs = changed_script_tests(old.files, new.files)
    for test in tests:
        failure = show_failure(new.subject, run.repair.options, test, None, patch.user_words)
        finding = _finding(candidate, failure).model_copy(update={"test": test})
        found.append(Found(finding=finding, paths=inputs, user_words=patch.user_words))
    for case in cases if patch.user_words or patch.quotation else ():
        finding = _finding(candidate, "").model_copy(update={"test": new.cases[case].file, "case": case})
        show_case_failure(SearchedTip(run), new.files, case)
        found.append(Found(finding=finding, files=patch.files, user_words=patch.user_words))
    return found


def _finding(candidate: Candidate, failure: str) -> Finding:
    """Whoever sends a patch speaks for the user, so with no other basis its message stands for their words."""
    patch = candidate.patch
    finding = Finding(summary=patch.summary, source="complaint", state="reproduced")
    if not patch.quotation:
        words = " ".join((patch.user_words or patch.summary).split())
        return finding.model_copy(update={"basis": f'the user: "{clip(words, 300)}"'})
    skill = candidate.old.subject.installed
    basis = Basis(kind="skill", quote=patch.quotation)
    if not find_quotation(patch.quotation, skill) and patch.quotation in failure:
        basis.kind = "crash"
    source = "complaint" if patch.user_words else "audit"
    return finding.model_copy(update={"basis": verify_basis(basis, skill, "", failure), "source": source})


def _newly_failing(candidate: Candidate) -> list[str]:
    run, old, new = candidate.run, candidate.old, candidate.new
    tests = []
    for test in changed_test_files(old, new):
        after = script_trial(run, new, test)
        before = script_trial(run, old, test) if test in old.files and not old.plan_error else None
        failed_before = {check.id for check in before.failed_checks} if before else set()
        if after and any(check.id not in failed_before for check in after.failed_checks):
            tests.append(test)
    return tests
