"""Diagnose, propose, decide, until every case passes or is blocked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from upper.evaluate.budget import OutOfBudget
from upper.models.protocol import Model, ModelError
from upper.repair.blockers import (
    environment_blocker,
    exhausted_blocker,
    flaky_blocker,
    link_blocker,
    tried,
    waiting_blocker,
)
from upper.repair.briefing import brief_for, failure_of
from upper.repair.causes import Group, group_failures
from upper.repair.decide import decide, submit
from upper.repair.evidence import Standing
from upper.repair.fixers import fixer_for
from upper.repair.fixers.protocol import NoPatch, Proposal
from upper.repair.git.links import skill_text
from upper.repair.kept_back import split_group
from upper.repair.work import Work
from upper.results.events import Blocked
from upper.results.repair import Attempt, Blocker
from upper.skill.model import SKILL_FILE
from upper.system.events import activity, emit

_RUNS_TO_CALL_FLAKY = 5


class Loop:
    def __init__(self, work: Work, model: Callable[[], Model]) -> None:
        """`model` is called only when a fixer is needed."""
        self.work, self.repair, self.evidence, self.model = work, work.repair, work.evidence, model
        self._blockers: list[Blocker] = []
        self._attempts = 0
        self._misses: Counter[str] = Counter()
        self._refused: dict[str, list[Attempt]] = {}

    def run(self) -> None:
        while True:
            blocked = {case for blocker in self._blockers for case in blocker.cases}
            standings = self._standings()
            failures = [f for s in standings if s.request.case.id not in blocked and (f := failure_of(s))]
            if failures:
                tip = self.repair.tip
                groups = group_failures(tip.subject, failures, tip.lint_errors)
                self._work_on(min(groups, key=lambda group: not group.hint.settled))
            elif self.evidence.measure(standings, "Running the remaining cases"):
                self.evidence.recheck(self.repair.tip.plan)
            elif not self.evidence.measure(self._once_flaky(), "Counting a flaky case", _RUNS_TO_CALL_FLAKY):
                return

    def resume(self) -> None:
        """Finish the patch that was cut off, and take up those that wait."""
        if patch := self.repair.journal.undecided:
            decide(self.work, patch)
        for attempt, patch in self.repair.journal.waiting:
            # A patch sent with `try` is the user's to approve, and their own edits may have outdated the fixer's.
            if not patch.about or self.repair.journal.edited_since(patch):
                continue
            allowed = attempt.reason == "weakens_eval" and self.work.settings.allow_eval_edits
            if allowed or attempt.reason == "environment":
                attempt = decide(self.work, patch)
            self._wait_for_approval(attempt, patch.about, patch.kept_back)

    @property
    def blockers(self) -> list[Blocker]:
        """Those whose cases still do not pass. A case that sometimes passes is always called flaky."""
        standings = [s for s in self._standings() if not s.passed]
        flaky = [s for s in standings if s.flaky]
        steady = {s.request.case.id for s in standings if not s.flaky}
        failing = {s.request.case.id for s in standings}
        found = [
            blocker.model_copy(update={"cases": cases})
            for blocker in self._blockers
            if (cases := [case for case in blocker.cases if case in (failing if blocker.diff else steady)])
        ]
        return [*found, flaky_blocker(flaky, self._refused_for([s.request.case.id for s in flaky]))] if flaky else found

    def count_attempt(self) -> None:
        limit = self.work.budget.limits.max_attempts
        if limit is not None and self._attempts >= limit:
            raise OutOfBudget("--max-attempts", limit)
        self._attempts += 1

    def _standings(self, cases: Sequence[str] | None = None) -> list[Standing]:
        standings = self.evidence.standings(self.repair.tip.plan)
        return [s for s in standings if cases is None or s.request.case.id in cases]

    def _once_flaky(self) -> list[Standing]:
        """Cases that pass now, were flaky on an earlier version, and that no patch was proved to mend."""
        journal, patches = self.repair.journal, self.repair.journal.patches
        kept = [attempt for attempt in journal.attempts if attempt.commit and not attempt.undone]
        proved = {case for attempt in kept if attempt.reason == "gain" for case in attempt.cases}
        gated = [patches[a.number] for a in kept if a.number in patches and a.reason != "eval_change"]
        versions = [self.repair.stored_version(patch.base) for patch in gated]
        plans = [version.plan for version in versions if not version.plan_error]
        flaky = {s.key for plan in plans for s in self.evidence.standings(plan) if s.flaky}
        return [s for s in self._standings() if s.passed and s.key in flaky and s.request.case.id not in proved]

    def _work_on(self, group: Group) -> None:
        if group.hint.cause == "environment" and group.hint.settled:
            trials = [failure.trial for failure in group.failures]
            return self._block(environment_blocker(self.repair, trials, group.hint.evidence))
        if group.hint.cause == "flaky" and not self._worth_a_patch(group):
            return self._block(flaky_blocker(self._standings(group.case_ids), []))
        files = self.repair.tip_files
        if SKILL_FILE in files and files[SKILL_FILE].link and not skill_text(files) and group.hint.cause != "script":
            return self._block(link_blocker(self.repair, group))
        shown, kept_back = split_group(group, self.repair.journal.seen)
        ids = list(dict.fromkeys(failure.trial.case_id for failure in shown))
        affected = group.case_ids if group.alike else ids
        fixer = fixer_for(self.model())
        if min(self._misses[case] for case in ids) >= fixer.tries_per_cause:
            return self._block(exhausted_blocker(self.repair, group, affected, self._refused_for(ids)))
        self.count_attempt()
        self._misses.update(ids)
        try:
            with activity(f"Looking into {', '.join(ids)}"):
                answer = fixer.repair(brief_for(self.work, shown, group.hint, len(kept_back)))
        except ModelError as error:
            if error.fault not in ("bad_reply", "refused", "too_long"):
                raise
            answer = NoPatch("unknown", error.message)
        if isinstance(answer, Proposal):
            return self._try(answer, ids, kept_back)
        return self._accept_finding(answer, group, ids)

    def _worth_a_patch(self, group: Group) -> bool:
        """The gate cannot prove a gain on a case that mostly passes already, unless it has stopped passing."""
        self.evidence.measure(self._standings(group.case_ids), "Counting a flaky case", _RUNS_TO_CALL_FLAKY)
        late = [s for s in self._standings(group.case_ids) if all(trial.passed for trial in s.measured[:-2])]
        wanted = [(s.request, f"after-failure-{index}") for s in late if s.flaky for index in range(2)]
        self.evidence.draw(wanted, "Counting a flaky case")
        return any(
            s.tally.passed * 2 <= s.tally.total or not any(trial.passed for trial in s.measured[-3:])
            for s in self._standings(group.case_ids)
        )

    def _try(self, proposal: Proposal, ids: list[str], kept_back: list[str]) -> None:
        files = self.repair.without_ignored(proposal.files)
        about = {"summary": proposal.summary, "cause": proposal.cause, "evidence": proposal.evidence}
        attempt = submit(self.work, files, about=ids, kept_back=kept_back, **about)
        if attempt.verdict == "accepted":
            for case in ids if attempt.reason == "gain" else ():
                del self._misses[case]
        elif attempt.verdict == "rejected":
            for case in ids:
                self._refused.setdefault(case, []).append(attempt)
        self._wait_for_approval(attempt, ids, kept_back)

    def _wait_for_approval(self, attempt: Attempt, shown: list[str], kept_back: list[str]) -> None:
        if attempt.verdict in ("accepted", "rejected"):
            return
        cases = [*shown, *kept_back]
        if attempt.reason == "weakens_eval":
            cases = [case for case in cases if case in attempt.cases] or shown
        self._block(waiting_blocker(self.repair, attempt, cases, self._refused_for(shown)))

    def _accept_finding(self, finding: NoPatch, group: Group, ids: list[str]) -> None:
        if not finding.next_step:
            return
        named = [case for case in ids if case in finding.cases] or ids
        cases = group.case_ids if group.alike and named == ids else named
        if finding.cause == "flaky":
            self.evidence.measure(self._standings(cases), "Counting a flaky case", _RUNS_TO_CALL_FLAKY)
            if not any(s.flaky or s.passed for s in self._standings(cases)):
                steady = f"{finding.evidence} Yet it failed all {_RUNS_TO_CALL_FLAKY} runs, so it is not flaky."
                finding = replace(finding, cause="unknown", evidence=steady)
        history = tried(self._refused_for(ids))
        self._block(
            Blocker(
                cause=finding.cause, cases=cases, detail=finding.evidence, next_step=finding.next_step, tried=history
            )
        )

    def _refused_for(self, cases: Sequence[str]) -> list[Attempt]:
        return list({a.number: a for case in cases for a in self._refused.get(case, [])}.values())

    def _block(self, blocker: Blocker) -> None:
        self._blockers.append(blocker)
        emit(Blocked(self.repair.name, blocker))
