"""What a repair knows about each case, and running the trials that it still needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from upper.evaluate.budget import Budget
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import TrialRequest
from upper.repair.gate import Draw, Sampler
from upper.repair.version import Plan
from upper.results.repair import Tally
from upper.results.store import TrialStore
from upper.results.trial import Trial

_EARLIER = "earlier-"
_RECHECKS = 3
_STEP_LABELS = {"screen": "Trying the patch", "confirm": "Old against new", "regress": "Checking the other cases"}


@dataclass(frozen=True)
class Standing:
    """One case on one version."""

    key: str
    request: TrialRequest
    own: list[Trial]
    """Run within this repair, oldest first. Only these can prove anything."""
    earlier: Trial | None
    """From a result that the repair started from."""
    earlier_step: str = ""

    @property
    def measured(self) -> list[Trial]:
        return [trial for trial in self.own if trial.measured]

    @property
    def tally(self) -> Tally:
        return Tally(passed=sum(trial.passed for trial in self.measured), total=len(self.measured))

    @property
    def passed(self) -> bool:
        return 0 < self.tally.passed == self.tally.total

    @property
    def flaky(self) -> bool:
        return 0 < self.tally.passed < self.tally.total

    @property
    def skipped(self) -> bool:
        return bool(self.own) and all(trial.status == "SKIP" for trial in self.own)

    @property
    def error(self) -> Trial | None:
        """Set if it was run and nothing could be measured."""
        return None if self.measured else next((trial for trial in self.own[::-1] if trial.status == "ERROR"), None)

    @property
    def failure(self) -> Trial | None:
        """Why it counts as failing now."""
        if self.own:
            return next((trial for trial in self.measured if not trial.passed), None)
        return self.first_failure

    @property
    def first_failure(self) -> Trial | None:
        """Later trials never change it. Another tool's result is too coarse for the gate, so it is left out."""
        earlier = [self.earlier] if self.earlier and self.earlier.fingerprint else []
        return next((trial for trial in [*earlier, *self.measured] if not trial.passed), None)


class Evidence:
    def __init__(self, skill: str, store: TrialStore, pool: TrialPool, budget: Budget, at_once: int | None) -> None:
        self._store = store
        self._run = partial(pool.run, skill=skill, budget=budget, at_once=at_once)
        # Errors and skips of an earlier command are run again: the user may have mended their cause.
        self._ran_now: set[tuple[str, str]] = set()

    def draw(self, wanted: Sequence[tuple[TrialRequest, str]], label: str, sides: Sequence[str] = ()) -> list[Trial]:
        """A trial for each request and step name. One that is already stored costs nothing."""
        missing = [at for at, (request, step) in enumerate(wanted) if step not in self._usable(request)]

        def keep(index: int, trial: Trial) -> None:
            request, step = wanted[missing[index]]
            self._store.put(request.fingerprint, step, trial)
            self._ran_now.add((request.fingerprint, step))

        if missing:
            requests = [wanted[at][0] for at in missing]
            self._run(requests, label=label, on_trial=keep, sides=[sides[at] for at in missing if sides])
        return [self._usable(request)[step] for request, step in wanted]

    def sampler(self, plans: Mapping[str, Plan], stem: str, label: str | None = None) -> Sampler:
        """For the gate. `plans` has the old and the new side, and `stem` names this comparison in the store."""

        def sample(draws: Sequence[Draw]) -> list[Trial]:
            if not draws:
                return []
            wanted = [(plans[d.side][d.case], f"{stem}-{d.side}-{d.step}-{d.index}") for d in draws]
            sides = [d.side for d in draws] if any(d.side == "old" for d in draws) else []
            return self.draw(wanted, label or _STEP_LABELS.get(draws[0].step, draws[0].step), sides)

        return sample

    def seed(self, request: TrialRequest, trial: Trial, source: str) -> None:
        stored = self._store.trials(request.fingerprint).values()
        if trial.measured and _bare(trial) not in map(_bare, stored):
            self._store.put(request.fingerprint, _EARLIER + source, _bare(trial))

    def forget(self, request: TrialRequest) -> None:
        self._store.forget(request.fingerprint)

    def standings(self, plan: Plan) -> list[Standing]:
        found = []
        for key, request in plan.items():
            trials = self._usable(request)
            step = next((step for step in reversed(trials) if step.startswith(_EARLIER)), "")
            own = [trial for name, trial in trials.items() if not name.startswith(_EARLIER)]
            found.append(Standing(key, request, own, trials.get(step), step))
        return found

    def measure(self, standings: Iterable[Standing], label: str, times: int = 1) -> bool:
        """Run each case until it has `times` trials of its own. False if there was nothing to run."""
        wanted = [
            (standing.request, f"run-{index}")
            for standing in standings
            for index in range(times)
            if len(standing.own) < times and f"run-{index}" not in self._usable(standing.request)
        ]
        self.draw(wanted, label)
        return bool(wanted)

    def find_failures(self, plan: Plan) -> bool:
        """Run as little as tells which cases fail now. True if that was the whole suite."""
        standings = self.standings(plan)
        some_failure = any(s.failure or (s.earlier and not s.earlier.passed) for s in standings)
        unknown = [
            s for s in standings if not (s.own or s.failure or (some_failure and s.earlier and s.earlier.passed))
        ]
        whole = len(unknown) == len(standings)
        self.measure(unknown, "Running the suite" if whole else "Running the cases that may fail")
        self.recheck(plan)
        return whole

    def recheck(self, plan: Plan) -> None:
        """A case that failed earlier and passes here, unchanged, is not cleared by one lucky run."""
        doubtful = [s for s in self.standings(plan) if s.passed and s.earlier and not s.earlier.passed]
        wanted = [(s.request, f"recheck-{s.earlier_step}-{index}") for s in doubtful for index in range(_RECHECKS)]
        self.draw(wanted, "Checking that an earlier failure is gone")

    def run_again(self, plan: Plan, turn: int) -> list[Trial]:
        """One more trial of each case that passes. `turn` names them, so that a restart finds them."""
        wanted = [(s.request, f"again-{turn}") for s in self.standings(plan) if s.passed]
        return self.draw(wanted, "Running the suite again")

    def _usable(self, request: TrialRequest) -> dict[str, Trial]:
        trials = self._store.trials(request.fingerprint).items()
        return {step: trial for step, trial in trials if trial.measured or (request.fingerprint, step) in self._ran_now}


def _bare(trial: Trial) -> Trial:
    return trial.model_copy(update={"files": {}})
