"""A patch under review, and the search for harm that most claims share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from upper.evaluate.script_test_files import changed_script_tests
from upper.repair import guards
from upper.repair.claims import Claim
from upper.repair.findings import script_trial, with_script_tests
from upper.repair.gate import GateResult, Sampler, prove_no_harm
from upper.repair.journal import Patch
from upper.repair.neighbour_test import NeighbourTest
from upper.repair.run import RepairRun
from upper.repair.vanished_tests import wrongly_vanished
from upper.repair.version import Plan, Version
from upper.results.proof import Judged, NetGain


@dataclass
class Candidate:
    """A patch under review, with the versions before and after it."""

    run: RepairRun
    patch: Patch
    old: Version
    new: Version
    flags: list[str] = field(default_factory=list)
    """What a reader of the commit must know."""
    judged: Judged | None = None
    net_gain: NetGain | None = None

    def store_claim(self, claim: Claim) -> None:
        self.patch = self.patch.model_copy(update={"claim": claim})
        self.run.repair.journal.append(self.patch)

    def plan_of(self, version: Version) -> Plan:
        """Return what the gate may run. A new description must not take the requests of the skills beside it."""
        return {**version.plan, **self.neighbour_test.plan_for(version)}

    @cached_property
    def neighbour_test(self) -> NeighbourTest:
        return NeighbourTest.between(self.old, self.new, self.run.repair.options)

    @cached_property
    def with_the_old_tests(self) -> Version:
        """The patched skill without the patch's changes to script tests, which cannot speak for it."""
        old, new = self.old.files, self.new.files
        restored = {path: old.get(path) for path in changed_script_tests(old, new)}
        return self.run.repair.version(new.changed(restored))

    @cached_property
    def change(self) -> guards.Change:
        return change_between(self.run, self.old, self.new)

    @cached_property
    def switched_off_tests(self) -> GateResult | None:
        """The refusal, if the patch keeps a script test from running."""
        return _switched_off_tests(self)

    def gate_cases(self) -> list[str]:
        old, new = self.plan_of(self.old), self.plan_of(self.new)
        return [key for key in new if key in old and key not in self.patch.left_out]

    def sampler(self, plans: Mapping[str, Plan] | None = None) -> Sampler:
        """Return a sampler whose trials are stored under this patch's name. `plans` is by side."""
        plans = plans or {"old": self.plan_of(self.old), "new": self.plan_of(self.new)}
        # The rest of a harmful patch meets the same old skill, and was not chosen by how that did on its gains.
        whole = self.run.repair.journal.patches.get(self.patch.rest_of or 0)
        old_stem = _stem(whole) if whole and whole.base == self.patch.base else None
        return self.run.history.sampler(plans, _stem(self.patch), old_stem=old_stem)


def change_between(run: RepairRun, old: Version, new: Version) -> guards.Change:
    """Return a patch as the guards read it."""
    return guards.Change(old.files, new.files, old.suite, new.suite, new.suite_error, run.repair.home.name)


def _stem(patch: Patch) -> str:
    return f"{patch.base[:8]}-{patch.files[:8]}"


def broken_script_tests(candidate: Candidate) -> GateResult | None:
    """Refuse a patch that breaks a test of the skill's scripts. This costs no engine run."""
    if with_script_tests(candidate.run.repair.journal) and candidate.switched_off_tests:
        return candidate.switched_off_tests
    after = script_trial(candidate.run, candidate.new)
    if after is None or after.passed:
        return None
    before = script_trial(candidate.run, candidate.old)
    if before and not before.measured:
        candidate.flags.append(f"the skill's script tests could not run: {before.error}")
        return None
    failed_before = {check.id for check in before.failed_checks} if before else set()
    broken = [f"{check.text}: {check.evidence}" for check in after.failed_checks if check.id not in failed_before]
    if after.measured and not broken:
        return None
    detail = "it fails the skill's script tests: " + ("; ".join(broken[:5]) or after.error)
    return GateResult("rejected", "regression", detail, [after.case_id])


def _switched_off_tests(candidate: Candidate) -> GateResult | None:
    """Refuse a patch with which a test is skipped, or a failing one is no longer run."""
    before = script_trial(candidate.run, candidate.old)
    after = script_trial(candidate.run, candidate.with_the_old_tests)
    if before is None or after is None or not after.checks:
        return None
    ran = {check.id for check in before.checks if check.passed is not None}
    lost = [check.text for check in after.checks if check.passed is None and check.id in ran]
    lost += wrongly_vanished(before.checks, after.checks, candidate.old.files, candidate.with_the_old_tests.files)
    if not lost:
        return None
    return GateResult("rejected", "no_gain", f"With the patch, this is skipped and not passed: {lost[0]}", [])


def search_for_harm(candidate: Candidate) -> GateResult:
    """Accept the patch unless it breaks a script test or harms a check."""
    return broken_script_tests(candidate) or prove_no_harm(candidate.sampler(), candidate.gate_cases())
