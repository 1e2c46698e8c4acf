"""Add cases for the rules that have none. One that proves unsound is dropped, and never blocks the repair."""

from upper.author.coverage import cover_rules
from upper.repair.blockers import block_if_no_cases
from upper.repair.git.merge import merge
from upper.repair.journal import Patch
from upper.repair.review import Submission
from upper.repair.run import RepairRun
from upper.repair.version import Version
from upper.suite.extend import add_cases
from upper.system.events import activity


class CoverRules:
    """Writes the cases, once in a repair."""

    def __init__(self) -> None:
        self._asked = False

    def next_task(self, run: RepairRun) -> Version | None:
        if block_if_no_cases(run, "--cover"):
            return None
        nothing_runs = all(case.error for case in run.cases())
        if self._asked or nothing_runs or _cover_patches(run):
            return None
        return run.repair.tip

    def propose(self, run: RepairRun, task: Version) -> Submission | None:
        self._asked = True
        with activity("Writing cases for the rules that have none"):
            cases = cover_rules(run.model, task.subject)
        if not cases:
            return None
        return Submission(
            files=add_cases(task.files, task.suite, run.repair.name, cases),
            summary="Add cases for rules that had none",
            author="upper",
            purpose="cover",
            cause="eval",
            evidence="No case checked these rules.",
            about=[case.id for case in cases],
        )


class DropUnsoundCases:
    """Takes out the covering cases that the repair could not make pass."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def next_task(self, run: RepairRun) -> Patch | None:
        return next((patch for patch in _cover_patches(run) if patch.number not in self._seen), None)

    def propose(self, run: RepairRun, task: Patch) -> Submission | None:
        self._seen.add(task.number)
        repair = run.repair
        not_passing = {case.case_id for case in run.cases() if not case.meets_target and not case.skipped}
        unsound = [case for case in task.about if case in not_passing]
        if not unsound:
            return None
        before, after = repair.stored_version(task.base), repair.stored_version(task.files)
        sound = [after.cases[case] for case in task.about if case not in unsound and case in repair.tip.cases]
        without = add_cases(before.files, before.suite, repair.name, sound) if sound else before.files
        # A fixer may have corrected them since, which must not keep them from being dropped.
        paths = [after.cases[case].file for case in unsound]
        as_written = repair.tip_files.changed({path: after.files[path] for path in paths})
        merged = merge(after.files, as_written, without)
        if merged.conflicts:
            return None
        run.notes.append(f"Dropped generated cases that no patch made pass: {', '.join(unsound)}. Read their rules.")
        return Submission(
            files=merged.files,
            summary=f"Drop {', '.join(unsound)}",
            author="upper",
            purpose="drop",
            cause="eval",
            evidence="upper wrote these cases, and no patch made them pass.",
        )


def _cover_patches(run: RepairRun) -> list[Patch]:
    return [patch for patch in run.repair.journal.patches.values() if patch.purpose == "cover"]
