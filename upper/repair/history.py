"""Every known trial of a version, and drawing the ones that are still needed."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from upper.evaluate.request import TrialRequest
from upper.repair.gate import Draw, Sampler
from upper.repair.rates import DEFAULT_TARGET, CheckRate, check_rates, failed_checks
from upper.repair.version import Plan
from upper.results.repair import Tally
from upper.results.store import TrialStore
from upper.results.trial import GRADING_REVISION, Trial

MAX_AGE_DAYS = 14
"""Models drift, so an older trial is no evidence."""
_NANOSECONDS_A_DAY = 86_400 * 10**9
_ERRORS_TO_GIVE_UP = 3
_EARLIER = "earlier-"
_STEP_LABELS = {
    "screen": "Trying the patch",
    "confirm": "Old against new",
    "regress": "Checking the other cases",
    "control": "Checking that the old skill still finishes",
    "locate": "Looking for the edit that does the harm",
}

RunTrials = Callable[..., object]
"""`TrialPool.run`, with the skill and the budget filled in."""


@dataclass(frozen=True)
class CaseHistory:
    """The trials of one case on one version, oldest first."""

    key: str
    request: TrialRequest
    own: list[Trial]
    """Run within this repair. A case needs one of these to pass."""
    earlier: list[Trial] = field(default_factory=list)
    """From upper's results beside the skill."""
    foreign: Trial | None = None
    """From another tool's result. Its assertions are too coarse to count, so it only says where to look first."""
    target: float = DEFAULT_TARGET
    verdict_at: int = 0
    """When this repair last handed over a verdict."""

    @property
    def case_id(self) -> str:
        return self.request.case.id

    @cached_property
    def measured(self) -> list[Trial]:
        return [trial for trial in self.own if trial.measured]

    @cached_property
    def known(self) -> list[Trial]:
        return [*self.earlier, *self.measured]

    @property
    def tally(self) -> Tally:
        return Tally(passed=sum(trial.passed for trial in self.known), total=len(self.known))

    @cached_property
    def rates(self) -> list[CheckRate]:
        """Each check that has failed, over all known trials."""
        # A strict target judges this repair's own trials. An earlier failure may have been mended outside the skill.
        return check_rates(self.known, min(self.target, DEFAULT_TARGET) if self.earlier else self.target)

    @cached_property
    def _rates_by_period(self) -> list[CheckRate]:
        """Old passes must not outvote a check that has stopped passing, so the newer trials also count alone."""
        recent = [trial for trial in self.measured if trial.started_at >= self.verdict_at]
        rates = list(self.rates)
        if self.earlier:
            rates += check_rates(self.measured, self.target)
        if len(recent) < len(self.measured):
            rates += check_rates(recent, self.target)
        return rates

    @cached_property
    def under_target(self) -> list[CheckRate]:
        """The checks that are shown to need work."""
        shown: dict[str, CheckRate] = {}
        for rate in self._rates_by_period:
            if rate.under_target:
                shown[rate.id] = rate
        return list(shown.values())

    @cached_property
    def never_passed(self) -> list[CheckRate]:
        return [rate for rate in self.rates if not rate.passed]

    @property
    def runs_to_follow_up(self) -> int:
        """How many more runs it takes, at best, to put its failures down to noise."""
        if self.under_target:
            return 0
        return max((rate.runs_to_follow_up for rate in self._rates_by_period), default=0)

    @property
    def in_doubt(self) -> bool:
        """Whether it has a failure that has not been put down to noise."""
        return bool(self.under_target or self.runs_to_follow_up)

    @property
    def meets_target(self) -> bool:
        return bool(self.measured) and not self.in_doubt and not self.no_score

    @property
    def flaky(self) -> bool:
        return 0 < self.tally.passed < self.tally.total

    @property
    def skipped(self) -> bool:
        return bool(self.own) and all(trial.status == "SKIP" for trial in self.own)

    @property
    def error(self) -> Trial | None:
        """Set if it was run and nothing could be measured."""
        errors = [trial for trial in self.own if trial.status == "ERROR"]
        if self.measured or not errors:
            return None
        return errors[-1]

    @property
    def no_score(self) -> Trial | None:
        """Set if it has given no score, or has stopped giving one."""
        if self.error or not self.own or self.own[-1].measured or self.own[-1].status != "ERROR":
            return self.error
        recent = [trial for trial in self.own if trial.started_at >= self.verdict_at]
        if any(trial.measured for trial in recent[-_ERRORS_TO_GIVE_UP:]):
            return None
        return self.own[-1]

    @cached_property
    def failure(self) -> Trial | None:
        """The first of the failed trials that show most of what is wrong."""
        telling = {rate.id for rate in [*self.under_target, *self.never_passed]}
        failures = [trial for trial in self.known if not trial.passed]
        return max(failures, key=lambda trial: len(telling.intersection(failed_checks(trial))), default=None)

    @property
    def success(self) -> Trial | None:
        """The latest trial that passed."""
        return next((trial for trial in reversed(self.known) if trial.passed), None)


class History:
    """A repair's trials. Each is stored under the name of the step that asked for it, and is paid for once."""

    def __init__(self, store: TrialStore, run_trials: RunTrials | None = None, target: float = DEFAULT_TARGET) -> None:
        self.target = target
        self.verdict_at = 0
        self.retired: dict[str, int] = {}
        """By fingerprint, the time before which trials no longer count, since their cause lay outside the skill."""
        self.waits = 0
        """How many batches of trials were run, one after the other."""
        self._store = store
        self._run_trials = run_trials
        self._oldest = time.time_ns() - MAX_AGE_DAYS * _NANOSECONDS_A_DAY
        self._ran_now: set[tuple[str, str]] = set()

    def of(self, plan: Plan) -> list[CaseHistory]:
        """Return what counts as evidence about each case of the plan."""
        return [self._case(key, request, self._evidence(request)) for key, request in plan.items()]

    def on_record(self, plan: Plan) -> list[CaseHistory]:
        """Return the same with the trials that no longer count, for a report on the past."""
        return [self._case(key, request, self._store.trials(request.fingerprint)) for key, request in plan.items()]

    def add_earlier(self, request: TrialRequest, trial: Trial) -> None:
        """Take in a trial from a result outside this repair."""
        stored = self._store.trials(request.fingerprint).values()
        bare = _without_files(trial)
        if trial.measured and all(bare != _without_files(other) for other in stored):
            self._store.put(request.fingerprint, f"{_EARLIER}{trial.started_at}-{len(stored)}", trial)

    def add_own(self, request: TrialRequest, trial: Trial) -> None:
        """Take in a trial that upper has only just run for another command."""
        self._store.put(request.fingerprint, f"tryout-{trial.started_at}", trial)

    def draw(self, wanted: Sequence[tuple[TrialRequest, str]], label: str, sides: Sequence[str] = ()) -> list[Trial]:
        """Return a trial for each request and step name. Those that are not stored yet run as one batch."""
        missing = [at for at, (request, step) in enumerate(wanted) if step not in self._replayable(request)]

        def keep(index: int, trial: Trial) -> None:
            request, step = wanted[missing[index]]
            self._store.put(request.fingerprint, step, trial)
            self._ran_now.add((request.fingerprint, step))

        if missing:
            assert self._run_trials, "this history is only for reading"
            self.waits += 1
            requests = [wanted[at][0] for at in missing]
            self._run_trials(requests, label=label, on_trial=keep, sides=[sides[at] for at in missing if sides])
        return [self._store.trials(request.fingerprint)[step] for request, step in wanted]

    def run_more(self, wanted: Iterable[tuple[CaseHistory, int]], label: str) -> list[Trial]:
        """Run each case so many more times, in one batch."""
        steps = []
        for case, times in wanted:
            taken = self._evidence(case.request)
            free = [f"run-{index}" for index in range(len(taken) + times) if f"run-{index}" not in taken]
            steps += [(case.request, step) for step in free[:times]]
        return self.draw(steps, label)

    def run_until(self, cases: Iterable[CaseHistory], times: int, label: str) -> bool:
        """Run each case until it has `times` trials of its own. Returns whether any was needed."""
        return bool(self.run_more([(case, max(times - len(case.own), 0)) for case in cases], label))

    def sampler(
        self, plans: Mapping[str, Plan], stem: str, label: str | None = None, old_stem: str | None = None
    ) -> Sampler:
        """Return what the gate draws through. `plans` is by side, and `stem` names this comparison in the store.

        `old_stem` names another comparison, whose trials of the old side serve this one too.
        """

        def sample(draws: Sequence[Draw]) -> list[Trial]:
            if not draws:
                return []
            wanted = []
            for draw in draws:
                name = old_stem if old_stem and draw.side == "old" else stem
                wanted.append((plans[draw.side][draw.case], f"{name}-{draw.side}-{draw.step}-{draw.index}"))
            compares = any(draw.side == "old" for draw in draws)
            sides = [draw.side for draw in draws] if compares else []
            return self.draw(wanted, label or _STEP_LABELS.get(draws[0].step, draws[0].step), sides)

        return sample

    def _case(self, key: str, request: TrialRequest, trials: Mapping[str, Trial]) -> CaseHistory:
        own, earlier, foreign = [], [], None
        for step, trial in trials.items():
            if not step.startswith(_EARLIER):
                own.append(trial)
            elif trial.fingerprint:
                earlier.append(trial)
            else:
                foreign = trial
        return CaseHistory(key, request, own, earlier, foreign, self.target, self.verdict_at)

    def _evidence(self, request: TrialRequest) -> dict[str, Trial]:
        since = max(self._oldest, self.retired.get(request.fingerprint, 0))
        counted = {}
        for step, trial in self._store.trials(request.fingerprint).items():
            same_grading = trial.grading_revision == GRADING_REVISION or not trial.fingerprint
            # Errors and skips of an earlier command run again: the user may have mended their cause.
            still_holds = trial.measured and same_grading and trial.started_at >= since
            if still_holds or (request.fingerprint, step) in self._ran_now:
                counted[step] = trial
        return counted

    def _replayable(self, request: TrialRequest) -> set[str]:
        """A timeout of an earlier command may have been the provider's, so that trial runs again."""
        steps = set()
        for step, trial in self._evidence(request).items():
            if trial.fault != "timeout" or (request.fingerprint, step) in self._ran_now:
                steps.add(step)
        return steps


def _without_files(trial: Trial) -> Trial:
    return trial.model_copy(update={"files": {}})
