"""A new description must not take the requests of the skills beside it."""

from dataclasses import dataclass, replace

from upper.evaluate.options import TrialOptions
from upper.evaluate.routing.contested import changes_offer, contested_requests
from upper.repair.history import History
from upper.repair.version import Plan, Version, plan_of
from upper.suite.model import Case, SkillSource


@dataclass(frozen=True)
class NeighbourTest:
    """The neighbours' requests for one patch. Every version that it is compared with meets the same ones."""

    cases: list[Case]
    neighbours: tuple[SkillSource, ...]
    options: TrialOptions

    @classmethod
    def between(cls, old: Version, new: Version, options: TrialOptions) -> "NeighbourTest":
        if not (old.suite and new.suite) or not changes_offer(old.subject.skill, new.subject.skill):
            return cls([], (), options)
        return cls(*contested_requests(old.subject, new.subject.skill), options)

    def plan_for(self, version: Version) -> Plan:
        if not self.cases:
            return {}
        return plan_of(replace(version.subject, neighbours=self.neighbours), self.options, self.cases)

    def flags(self, history: History, version: Version) -> list[str]:
        """Say so if the engine could not run the test."""
        cases = history.of(self.plan_for(version))
        if not cases or not all(case.skipped for case in cases):
            return []
        return [
            "the new description was not tried against the neighbouring skills: the engine does not show which it loads"
        ]
