"""Leave a second case behind where a patch rests on a single one."""

from upper.author.sibling import write_sibling
from upper.author.writer import takes_requests
from upper.evaluate.budget import OutOfBudget
from upper.repair.claims import SiblingCase
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.results.trial import Check
from upper.suite.extend import add_cases
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.events import activity


class AddSiblingCases:
    def __init__(self) -> None:
        self._asked: set[str] = set()

    def next_task(self, run: RepairRun) -> Case | None:
        tip = run.repair.tip
        if not takes_requests(tip.subject) or not tip.subject.suite.file:
            return None
        done = set(self._asked)
        for patch in run.repair.journal.patches.values():
            if isinstance(patch.claim, SiblingCase):
                done.add(patch.claim.of)
        passing = {case.case_id for case in run.cases() if case.meets_target}
        for case in _lone_cases(run):
            if case in passing and case not in done:
                return tip.cases[case]
        return None

    def propose(self, run: RepairRun, task: Case) -> Submission | None:
        self._asked.add(task.id)
        repair = run.repair
        try:
            with activity(f"Writing a sibling of {task.id}"):
                # The writer sees the unpatched skill, so that it cannot fit the case to the patch.
                failed = _failed_at_first(run, task)
                sibling = write_sibling(run.model, repair.start.subject, task, failed, run.hidden_folders)
        except (OutOfBudget, UpperError) as error:
            run.notes.append(f"Could not write a sibling case: {error}")
            return None
        if sibling is None or sibling.id in repair.tip.cases:
            run.notes.append(f"The model wrote no sound sibling of {task.id}, so only that case tests its patch.")
            return None
        return Submission(
            files=add_cases(repair.tip.files, repair.tip.suite, repair.name, [sibling]),
            summary=f"Add {sibling.id}, a sibling of {task.id}",
            author="upper",
            claim=SiblingCase(of=task.id),
            purpose="sibling",
            cause="eval",
            evidence=f"The repair rested on {task.id} alone. The fixer never saw this case.",
            about=[sibling.id],
        )


def _lone_cases(run: RepairRun) -> list[str]:
    """Return the cases that are the only evidence for one of the fixer's patches."""
    journal = run.repair.journal
    patches = journal.patches
    cases = []
    for attempt in journal.attempts:
        kept = attempt.reason == "gain" and attempt.commit and not attempt.undone
        by_the_fixer = attempt.number in patches and patches[attempt.number].author == "fixer"
        if kept and by_the_fixer and len(attempt.cases) == 1:
            cases += attempt.cases
    return cases


def _failed_at_first(run: RepairRun, case: Case) -> list[Check]:
    for history in run.history.on_record(run.repair.start.plan_for([case])):
        if history.failure:
            return history.failure.failed_checks
    return []
