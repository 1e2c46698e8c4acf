"""One version of the skill, ready to be guarded and run."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.evaluate.request import TrialRequest, plan_trials
from upper.evaluate.routing.neighbours import with_neighbours
from upper.evaluate.subject import NO_SUITE, Subject, load_subject_or_bare
from upper.repair.git.user_files import UserFolder
from upper.skill.lint import Finding, lint_skill
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case, Suite
from upper.system.errors import UpperError
from upper.system.files import real_path, scratch_dir

Plan = dict[str, TrialRequest]
"""By case id, or by `case@engine` when there are several engines."""


class Version:
    def __init__(self, files: Snapshot, folder: UserFolder, suite_file: Path | None, options: TrialOptions) -> None:
        self.files = files
        self._folder, self._suite_file, self._options = folder, suite_file, options

    @cached_property
    def _loaded(self) -> Subject | UpperError:
        home, named = self._folder.home, self._suite_file
        with scratch_dir() as scratch:
            root = self._write(scratch)
            suite_file = root / named.relative_to(home) if named and named.is_relative_to(home) else named
            try:
                return load_subject_or_bare(root, suite_file, home=home)
            except UpperError as error:
                return error

    @property
    def subject(self) -> Subject:
        if isinstance(self._loaded, UpperError):
            raise self._loaded
        return self._loaded

    @property
    def suite(self) -> Suite | None:
        """None if it does not load, or if the skill has none."""
        if isinstance(self._loaded, UpperError) or self._loaded.suite is NO_SUITE:
            return None
        return self._loaded.suite

    @property
    def suite_error(self) -> str | None:
        return str(self._loaded) if isinstance(self._loaded, UpperError) else None

    @property
    def runnable(self) -> bool:
        return not isinstance(self._loaded, UpperError) and not self._loaded.suite.broken_cases

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.suite.cases} if self.suite else {}

    def cases_changed_in(self, other: "Version") -> list[str]:
        """Return the ids of the cases that `other` adds, drops or alters. Where a case is written does not count."""
        changed = []
        for case in {**self.cases, **other.cases}:
            ours, theirs = self.cases.get(case), other.cases.get(case)
            if ours is None or theirs is None or ours.model_copy(update={"line": theirs.line}) != theirs:
                changed.append(case)
        return changed

    @cached_property
    def plan(self) -> Plan:
        """Raises if any case is broken: a repair of only the readable ones would prove too little."""
        for problem in self.subject.suite.broken_cases.values():
            raise problem.as_error()
        return self.plan_for(self.subject.suite.cases) if self.suite else {}

    @property
    def plan_error(self) -> UpperError | None:
        try:
            _ = self.plan
        except UpperError as error:
            return error
        return None

    def plan_for(self, cases: Sequence[Case]) -> Plan:
        """Trigger cases meet the skills beside this one, as they would in use."""
        if not cases and not self.suite:
            return {}
        return plan_of(self._among_neighbours, self._options, cases)

    @cached_property
    def _among_neighbours(self) -> Subject:
        return with_neighbours(self.subject)

    @cached_property
    def lint_errors(self) -> list[Finding]:
        return lint_errors_of(self.subject.files, self._folder.home)

    def _write(self, scratch: Path) -> Path:
        home = self._folder.home
        files = self._folder.working(self.files)
        # The user's own links out of the skill must still lead there. A patch's new ones lead nowhere.
        outward = {
            path: File(bytes(real_path(home / path)), link=True)
            for path, file in files.items()
            if file.link and file == self._folder.on_disk.get(path) and not real_path(home / path).is_relative_to(home)
        }
        files.changed(outward).write(scratch / home.name)
        return scratch / home.name


def lint_errors_of(files: Snapshot, home: Path) -> list[Finding]:
    with scratch_dir() as scratch:
        files.write(scratch / home.name)
        return [finding for finding in lint_skill(scratch / home.name, home=home) if finding.severity == "error"]


def plan_of(subject: Subject, options: TrialOptions, cases: Sequence[Case] | None = None) -> Plan:
    several = len(options.engines) > 1
    requests = plan_trials(subject, options, cases)
    return {f"{request.case.id}@{request.label}" if several else request.case.id: request for request in requests}


def case_ids(plan: Plan, keys: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(plan[key].case.id if key in plan else key for key in keys))
