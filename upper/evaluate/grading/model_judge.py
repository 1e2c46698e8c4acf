"""The `agent_judge`: a model, or a whole agent, grades the criteria."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from upper.engines.registry import open_engine, skills_dir
from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.choice import AgentGrader, ModelGrader
from upper.evaluate.grading.material import Changes, Exhibit, exhibits, rubrics
from upper.evaluate.grading.reply import Grades, grades_shape
from upper.evaluate.grading.text_checks import check, excerpt
from upper.evaluate.grading.verdict import Verdict, assertion_of
from upper.evaluate.install import Installation, destination, selected, skill_name_of
from upper.evaluate.trial.workspace import Workspace
from upper.models.structured import ask, read_as
from upper.results.trial import Check
from upper.suite.model import AgentJudge
from upper.system.files import remove_tree
from upper.system.prompts import render
from upper.system.secrets import redact
from upper.system.text import clip

_AGENT_TRIES = 2
_AGENT_TURNS = 25
_SMALL_MODEL_CHARACTERS = 2500
_MATERIAL_FOLDER = ".judge-context"


def criteria_checks(judge: AgentJudge) -> list[Check]:
    return [check(criterion, None, content=judge.reference) for criterion in judge.criteria]


@dataclass
class ModelJudge:
    judge: AgentJudge
    workspace: Workspace
    seen: Observed
    changes: Changes
    meter: Budget
    files: dict[str, bytes] = field(default_factory=dict)
    corrected: bool = False

    def verdict(self) -> Verdict:
        request = self.workspace.request
        grader = request.grader_for(self.judge)
        deadline = Deadline(self.judge.timeout_seconds or request.case.timeout_seconds)
        grades = (
            self._ask_model(grader, deadline) if isinstance(grader, ModelGrader) else self._ask_agent(grader, deadline)
        )
        checks = criteria_checks(self.judge)
        for item, grade in zip(checks, grades.results, strict=True):
            item.passed, item.evidence = grade.passed, grade.evidence
        share = sum(grade.passed for grade in grades.results) / len(checks) if checks else 1.0
        assertions = [assertion_of(item.text, [item]) for item in checks]
        return Verdict(
            "PASS" if share >= self.judge.pass_threshold else "FAIL", checks, assertions, corrected=self.corrected
        )

    def _ask_model(self, grader: ModelGrader, deadline: Deadline) -> Grades:
        model = MeteredModel(grader.open(), self.meter)
        limit = (
            min(self.judge.context.max_bytes, _SMALL_MODEL_CHARACTERS) if model.small else self.judge.context.max_bytes
        )
        shown = [replace(item, mode="truncate") for item in self._exhibits(can_open_files=False)]
        prompt = self._prompt(shown, limit, rubrics=rubrics(self.judge, self.workspace.request.files))
        shape = grades_shape(len(self.judge.criteria))
        grades = ask(model, render("evaluate/judge_system"), prompt, shape, temperature=0, timeout=deadline.left())
        self.files["run/reply.json"] = grades.model_dump_json(indent=2).encode()
        return grades

    def _ask_agent(self, grader: AgentGrader, deadline: Deadline) -> Grades:
        for installation in self.workspace.installations:
            if not installation.targeted:
                installation.undo()
        can_open = grader.engine.name != "prompt" and not (grader.engine.custom and grader.engine.custom.http)
        skills = self._install_skills(grader) if can_open else []
        folder = self.workspace.path / _MATERIAL_FOLDER
        try:
            shown = [self._laid_out(item, folder, can_open) for item in self._exhibits(can_open_files=can_open)]
            texts = {} if can_open else rubrics(self.judge, self.workspace.request.files)
            prompt = self._prompt(shown, self.judge.context.max_bytes, rubrics=texts, skills=skills, agent=can_open)
            return self._until_readable(grader, skills, f"{render('evaluate/judge_system')}\n\n{prompt}", deadline)
        finally:
            remove_tree(folder)
            for installation in skills:
                installation.undo()

    def _until_readable(
        self, grader: AgentGrader, skills: list[Installation], prompt: str, deadline: Deadline
    ) -> Grades:
        message = prompt
        for attempt in range(1, _AGENT_TRIES + 1):
            job = replace(self.workspace.job(grader.engine, grader.api_key, skills), max_turns=_AGENT_TURNS)
            answer = open_engine(job).send([message], deadline.left())
            self.meter.charge(answer.usage)
            self.files[f"run/reply-{attempt}.txt"] = answer.final_message.encode(errors="replace")
            if answer.fault:
                fault = answer.fault if answer.fault in ("auth", "rate_limit") else "judge"
                raise TrialFault(fault, answer.error)
            try:
                return read_as(answer.final_message, grades_shape(len(self.judge.criteria)), cut_off=answer.cut_off)
            except ValueError as error:
                problem, reply = str(error), redact(answer.final_message)
                message = f"{prompt}\n\n{render('evaluate/judge_again', reply=reply, problem=problem)}"
                self.corrected = True
        raise TrialFault(
            "judge",
            f"its reply could not be read ({problem}): {excerpt(answer.final_message)}. "
            f"It ran on the engine {grader.engine.name}; --judge-model names another judge",
        )

    def _install_skills(self, grader: AgentGrader) -> list[Installation]:
        workspace, installed = self.workspace, []
        for source in self.judge.skills:
            name = workspace.request.skill_name if source.files is None else skill_name_of(source)
            files = selected(source, workspace.request.files if source.files is None else source.files)
            folder = destination(source, name, workspace.path, skills_dir(grader.engine) or ".agents/skills")
            installed.append(workspace.install(name, files, folder))
        return installed

    def _exhibits(self, *, can_open_files: bool) -> list[Exhibit]:
        found = exhibits(self.judge, self.seen, self.changes, can_open_files=can_open_files)
        self.files |= {f"context/{item.file}": item.text.encode(errors="replace") for item in found}
        return found

    def _laid_out(self, item: Exhibit, folder: Path, can_open: bool) -> Exhibit:
        data = item.text.encode(errors="replace")
        too_long = item.mode == "include" and len(data) > self.judge.context.max_bytes
        if not can_open or not (item.mode == "file_ref" or too_long):
            return replace(item, mode="truncate")
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(exist_ok=True)
        (folder / item.file).unlink(missing_ok=True)
        (folder / item.file).write_bytes(data)
        return replace(item, mode="file_ref", file=f"{_MATERIAL_FOLDER}/{item.file}")

    def _prompt(
        self,
        shown: list[Exhibit],
        limit: int,
        *,
        rubrics: dict[str, str],
        skills: list[Installation] | None = None,
        agent: bool = False,
    ) -> str:
        asked = [entry.content or "" for entry in self.seen.transcript if entry.role == "user"]
        root = self.workspace.path
        prompt = render(
            "evaluate/judge",
            criteria=self.judge.criteria,
            reference=self.judge.reference,
            requests=self.workspace.request.case.inputs if len(asked) < 2 else asked,
            exhibits=[replace(item, text=clip(item.text, limit)) for item in shown],
            rubrics={name: clip(text, limit) for name, text in rubrics.items()},
            skills={item.skill.name: item.skill.folder.relative_to(root).as_posix() for item in skills or ()},
            agent=agent,
        )
        self.files["context/prompt.md"] = prompt.encode(errors="replace")
        return prompt
