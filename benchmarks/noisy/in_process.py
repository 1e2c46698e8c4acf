"""One repair by the real loop, guards and gate, with the branch, the journal and the trials kept in memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest import mock

from benchmarks.noisy import world
from benchmarks.noisy.stage import Ending, write_skill
from upper.evaluate.budget import Limits
from upper.evaluate.options import TrialOptions
from upper.evaluate.request import TrialRequest
from upper.models.protocol import Model
from upper.models.select import NoModel
from upper.repair.fix_skill import work_to_a_verdict
from upper.repair.fixers.protocol import Brief, Proposal
from upper.repair.git.branch import Repair
from upper.repair.git.opening import locked_repair
from upper.repair.history import History
from upper.repair.journal import Journal, Record
from upper.repair.limits import shared_budget, skill_budget
from upper.repair.run import RepairRun
from upper.repair.settings import FixSettings
from upper.results.store import TrialStore
from upper.results.trial import Check, Trial
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot


class Simulation:
    """Opens one real repair, whose loaded versions all simulated repairs share."""

    def __init__(self, folder: Path) -> None:
        with locked_repair(SkillLocation(write_skill(folder / "noisy", [])), TrialOptions()) as repair:
            self._opened = repair

    def repair(self, situation: str, seed: int) -> Ending:
        simulated = world.World(situation, seed)
        budget = skill_budget(shared_budget(Limits()), len(world.CASES))
        runs: Counter[str] = Counter()

        def run_trials(requests: Sequence[TrialRequest], on_trial: Callable[[int, Trial], None], **_: object) -> None:
            for index, request in enumerate(requests):
                budget.start_run()
                on_trial(index, _trial(simulated, request, runs[request.case.id]))
                runs[request.case.id] += 1

        repair = _RepairInMemory(self._opened)
        run = _ScriptedRun(repair, History(TrialStore(None), run_trials), budget, FixSettings())
        run.fixer = _Fixer(simulated)
        with mock.patch("upper.repair.fix_skill.write_iteration"):
            status = work_to_a_verdict(run, parallelism=1)
        return Ending.of(simulated, status, repair.tip_files.text("SKILL.md"), runs.total(), run.history.waits)


def _trial(simulated: world.World, request: TrialRequest, run: int) -> Trial:
    case = request.case.id
    passed = simulated.passed_checks(request.files.text("SKILL.md"), case, run)
    trial = request.blank_trial("PASS" if passed == world.CHECKS[case] else "FAIL")
    trial.checks = [Check(id=check, text=check, passed=check in passed) for check in world.CHECKS[case]]
    return trial


class _Fixer:
    tries_per_cause = 3
    one_cause_at_a_time = False

    def __init__(self, simulated: world.World) -> None:
        self._simulated = simulated

    def repair(self, brief: Brief) -> Proposal:
        skill = brief.files.text("SKILL.md")
        shown = {check.id for trial in brief.trials for check in trial.failed_checks}
        added = "".join(self._simulated.new_lines(skill, shown))
        files = brief.files.with_text("SKILL.md", skill.replace(world.LAST_LINE, added + world.LAST_LINE))
        return Proposal(files, "instructions", "Mend the rules", "Checks failed.")


class _ScriptedRun(RepairRun):
    """It has no model, so no sibling case is written and no reviewer reads a patch."""

    fixer = None

    @property
    def model(self) -> Model:
        raise NoModel("the simulation has no model")


class _JournalInMemory(Journal):
    def append(self, record: Record) -> None:
        self._records.append(record)


class _SnapshotsInMemory(dict[str, Snapshot]):
    def put(self, files: Snapshot) -> str:
        self[files.digest] = files
        return files.digest


class _RepairInMemory(Repair):
    def __init__(self, opened: Repair) -> None:
        self._files = opened.tip_files
        vars(self).update(vars(opened))
        self.journal = _JournalInMemory(opened.folder / "journal.jsonl")
        self.snapshots = _SnapshotsInMemory()
        self.snapshots.put(self._files)

    @property
    def tip_files(self) -> Snapshot:
        return self._files

    def commit(self, files: Snapshot, message: str) -> str:
        self._files = files
        return files.digest
