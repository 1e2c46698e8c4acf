"""Lay a version of a task's skill out with one set of cases, as a user would have it, and run that."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchmarks.repair.task import Task, TaskCase
from upper.evaluate.budget import Budget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import load_subject
from upper.results.trial import Trial
from upper.skill.snapshot import Snapshot
from upper.system.files import scratch_dir

AGENT = Path(__file__).with_name("command_agent.py")


@dataclass(frozen=True)
class Stage:
    """One method's go at one task. Nothing under `folder` holds or leads to the hidden cases."""

    task: Task
    folder: Path
    options: TrialOptions
    engine: str

    @classmethod
    def prepare(cls, task: Task, folder: Path, options: TrialOptions, engine: str | None = None) -> "Stage":
        (folder / "state").mkdir(parents=True)
        shutil.copy(AGENT, folder / "agent.py")
        engine = engine or task.engine
        return cls(task, folder, replace(options, model=None) if engine == "command" else options, engine)

    def lay_out(self, parent: Path, files: Snapshot, cases: Mapping[str, TaskCase]) -> Path:
        root = parent / self.task.name
        files.changed(self._suite(cases)).write(root)
        return root

    def run(
        self, files: Snapshot, cases: Mapping[str, TaskCase], budget: Budget, only: Sequence[str] = ()
    ) -> list[Trial]:
        """One trial per case, or per case that has one of the prompts in `only`."""
        with scratch_dir() as parent:
            subject = load_subject(self.lay_out(parent, files, cases))
            chosen = [case for case in subject.suite.cases if not only or case.prompt in only]
            with TrialPool(self.options, budget, self.options.parallelism or 4) as pool:
                return pool.run(plan_trials(subject, self.options, chosen), skill=self.task.name, label="cases")

    def _suite(self, cases: Mapping[str, TaskCase]) -> Snapshot:
        texts = {
            f"evals/cases/{name}.yaml": _yaml(_case_file(case))
            for name, case in cases.items()
            if case.should_trigger is None
        }
        texts["evals/eval.yaml"] = _yaml({**self._settings(), "cases": {"files": list(texts)}})
        triggers = [case for case in cases.values() if case.should_trigger is not None]
        if triggers:
            queries = [{"query": case.prompt, "should_trigger": case.should_trigger} for case in triggers]
            texts["evals/triggers.json"] = json.dumps(queries, ensure_ascii=False, indent=2) + "\n"
        return Snapshot.of_texts({**texts, **self.task.suite_files})

    def _settings(self) -> dict[str, object]:
        # STATE_DIR outlives a trial, as the state of a real service does.
        environment = {"type": "none", "env": {"STATE_DIR": str(self.folder / "state")}}
        settings = {"schema_version": "v1alpha1", "environment": environment, "engine": {"name": self.engine}}
        if self.engine != "command":
            return settings
        local = {"command": sys.executable, "args": [str(self.folder / "agent.py"), "${input_file}"]}
        return {
            **settings,
            "skills": [{"source": "local_path", "path": ".", "target": f".agents/skills/{self.task.name}"}],
            "engine": {"name": "command", "custom": {"transport": "local", "local": local}},
        }


def _case_file(case: TaskCase) -> dict[str, object]:
    rules = {"type": "rule_based", "success": [{"output_matches": {"all": case.matches}}]} if case.matches else None
    fields = {
        "input": {"prompt": case.prompt},
        "context": case.files and {"files": case.files},
        "expect": case.expect,
        "judge": case.judge or rules,
    }
    return {key: value for key, value in fields.items() if value}


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=120)
