"""`add-evals` with a complaint or an audit: write the failing tests into the user's folder, and stop there."""

from collections.abc import Sequence
from pathlib import Path

from upper.author.add_evals import AddedCase, AddedEvals, suite_to_extend
from upper.author.saving import save_all
from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import Subject, load_subject_or_bare
from upper.findings.audit import audit
from upper.findings.audit_progress import ProgressFile
from upper.findings.reproduce import reproduce
from upper.findings.reproduction import Reproduction
from upper.findings.search import Search
from upper.models.select import choose_fixer, open_model
from upper.results.finding import Finding
from upper.results.state import state_dir
from upper.results.trial import Trial
from upper.skill.credentials import credentials_in, is_planted
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot
from upper.system.events import activity
from upper.system.files import scratch_dir


class AddedTests(AddedEvals):
    findings: list[Finding]


def add_tests(location: SkillLocation, search: Search, options: TrialOptions, budget: Budget) -> AddedTests:
    """Raises OutOfBudget only before anything is written."""
    skill = _UserFolder(suite_to_extend(location), search.trial_options(options), budget)
    name = skill.load(skill.files).skill.name
    model = MeteredModel(open_model(choose_fixer(options.fixer)), budget)
    progress = ProgressFile(location.root, options.state_dir)
    found: list[Reproduction] = []
    with budget.timed():
        if search.complaint:
            with activity(f"Reproducing the problem in {name}"):
                found.append(reproduce(model, skill, search.complaint))
        if search.audit:
            with activity(f"Auditing {name}"):
                found += audit(model, skill, progress, found)
    findings = [item.finding for item in found]
    cases = []
    for finding in findings:
        if finding.case and finding.test:
            added = AddedCase(id=finding.case, file=finding.test, covers=[finding.basis], with_skill="FAIL")
            cases.append(added)
    files = skill.save(found)
    if search.audit:
        progress.delete()
    return AddedTests(skill=name, cases=cases, rules=[], uncovered=[], files=files, warnings=[], findings=findings)


class _UserFolder:
    """The skill as `add-evals` searches it."""

    def __init__(self, location: SkillLocation, options: TrialOptions, budget: Budget) -> None:
        self.options = options
        self.hidden: Sequence[Path] = [location.root, state_dir(location.root, options.state_dir)]
        self._location = location
        self._budget = budget
        self._trials: dict[str, list[Trial]] = {}
        self.files = self._on_disk().files

    def load(self, files: Snapshot) -> Subject:
        home, named = self._location.root, self._location.suite_file
        with scratch_dir() as scratch:
            root = scratch / home.name
            files.write(root)
            if named and named.is_relative_to(home):
                named = root / named.relative_to(home)
            return load_subject_or_bare(root, named, home=home)

    def objection(self, files: Snapshot) -> str | None:
        for path, file in self.files.changes_to(files).items():
            text = file.text if file and path not in self.files else None
            if text and not all(is_planted(path, text, found) for found in credentials_in(text)):
                return f"{path} holds what looks like a credential. Put a made-up one together as the test runs."
        return None

    def run_case(self, files: Snapshot, case_id: str, runs: int) -> list[Trial]:
        subject = self.load(files)
        request = plan_trials(subject, self.options, [case for case in subject.suite.cases if case.id == case_id])[0]
        trials = self._trials.setdefault(files.digest, [])
        with TrialPool(self.options, self._budget, self.options.parallelism or subject.suite.parallelism) as pool:
            trials += pool.run([request] * (runs - len(trials)), skill=subject.skill.name, label="the new case")
        return trials

    def save(self, found: Sequence[Reproduction]) -> list[str]:
        """Return the paths written."""
        # The user may have edited the suite while the model worked.
        subject = self._on_disk()
        files = subject.files
        for reproduction in found:
            files = reproduction.added_to(files, subject)
        changes = {path: file for path, file in subject.files.changes_to(files).items() if file}
        save_all(self._location.root, changes)
        return list(changes)

    def _on_disk(self) -> Subject:
        return load_subject_or_bare(self._location.root, self._location.suite_file)
