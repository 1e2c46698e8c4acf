"""Run cases that are not saved yet, so that their writer sees its checks at work on a real output."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upper.evaluate.budget import Budget, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import Subject, load_subject
from upper.results.trial import Trial
from upper.skill.snapshot import Snapshot
from upper.suite.extend import add_cases, holds_triggers
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.files import scratch_dir


@dataclass
class Rehearsal:
    subject: Subject
    options: TrialOptions
    budget: Budget
    trials: dict[str, Trial] = field(default_factory=dict)
    """By fingerprint. A case that is saved as it was tried need not run again."""

    def run(self, cases: Sequence[Case]) -> list[Trial]:
        """Run each case once with the skill. Whatever keeps one from running is reported after it is saved."""
        wanted = {case.id for case in cases if case.should_trigger is None and not case.needs_service}
        if not wanted:
            return []
        done: list[Trial] = []
        try:
            _, extended = with_cases(self.subject, cases)
            stored = [case for case in extended.suite.cases if case.id in wanted]
            requests = plan_trials(extended, self.options, stored) if stored else []
            parallelism = self.options.parallelism or extended.suite.parallelism
            with TrialPool(self.options, self.budget, parallelism) as pool:
                name = extended.skill.name
                pool.run(requests, skill=name, label="new cases", on_trial=lambda _, trial: done.append(trial))
        except (UpperError, OutOfBudget):
            pass
        self.trials.update({trial.fingerprint: trial for trial in done if trial.measured})
        return done


def with_cases(subject: Subject, cases: Sequence[Case]) -> tuple[Snapshot, Subject]:
    """Return the skill's files with these cases added, and the skill as it reads back from them."""
    suite = subject.suite if subject.suite.file else None
    files = add_cases(subject.files, suite, subject.skill.name, cases)
    with scratch_dir() as scratch:
        copy = scratch / subject.home.name
        files.write(copy)
        named = copy / Path(suite.file) if suite and not holds_triggers(files, suite.file) else None
        return files, load_subject(copy, named, home=subject.home)
