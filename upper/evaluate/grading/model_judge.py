"""The `agent_judge`: a model, or a whole agent, grades the criteria."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from upper.engines.registry import open_engine, skills_dir
from upper.evaluate.budget import Budget, MeteredModel
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.choice import AgentGrader, ModelGrader
from upper.evaluate.grading.material import Changes, Exhibit, Material, Viewer, gather_material, needs_changes, rubrics
from upper.evaluate.grading.reply import Grades, grades_shape
from upper.evaluate.grading.text_checks import check, excerpt
from upper.evaluate.grading.unseen import PICTURES, Gaps
from upper.evaluate.grading.verdict import Verdict, assertion_of
from upper.evaluate.install import Installation, destination, selected, skill_name_of
from upper.evaluate.trial.workspace import Workspace
from upper.models.protocol import OnText, Reply, Request
from upper.models.structured import ask, read_as
from upper.models.wrapper import ModelWrapper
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


@dataclass(frozen=True)
class _PictureWitness(ModelWrapper):
    """Notes whether the pictures reached the model, which only the call itself can tell."""

    saw_pictures: list[bool] = field(default_factory=list)

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        reply = self.model.complete(request, on_text)
        self.saw_pictures.append(reply.saw_pictures)
        return reply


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
        if isinstance(grader, ModelGrader):
            grades, gaps = self._ask_model(grader, deadline)
        else:
            grades, gaps = self._ask_agent(grader, deadline)
        checks = criteria_checks(self.judge)
        for item, grade in zip(checks, grades.results, strict=True):
            gaps.record(item, grade)
        scored = [item for item in checks if not item.unseen]
        # Pass rates count every assertion that did not pass as failed, so a criterion with no score gets none.
        assertions = [assertion_of(item.text, [item]) for item in scored]
        verdict = Verdict("PASS", checks, assertions, corrected=self.corrected)
        if checks and not scored:
            verdict.status = "ERROR"
            verdict.fault = "judge"
            verdict.error = f"no criterion could be graded. {checks[0].evidence}"
        elif scored and sum(bool(item.passed) for item in scored) / len(scored) < self.judge.pass_threshold:
            verdict.status = "FAIL"
        return verdict

    def _ask_model(self, grader: ModelGrader, deadline: Deadline) -> tuple[Grades, Gaps]:
        model = _PictureWitness(MeteredModel(grader.open(), self.meter))
        viewer = Viewer(self.judge.context.max_bytes, takes_pictures=True)
        if model.small:
            viewer = Viewer(min(viewer.room, _SMALL_MODEL_CHARACTERS))
        material = self._material(viewer)
        prompt, gaps = self._prompt(material, viewer)
        grades = ask(
            model,
            render("evaluate/judge_system"),
            prompt,
            grades_shape(len(self.judge.criteria)),
            temperature=0,
            timeout=deadline.left(),
            pictures=material.pictures,
            schema_explained=True,
        )
        if any(model.saw_pictures):
            gaps.parts.pop(PICTURES, None)
        self.files["run/reply.json"] = grades.model_dump_json(indent=2, exclude_defaults=True).encode()
        return grades, gaps

    def _ask_agent(self, grader: AgentGrader, deadline: Deadline) -> tuple[Grades, Gaps]:
        for installation in self.workspace.installations:
            if not installation.targeted:
                installation.undo()
        can_open = grader.engine.name != "prompt" and not (grader.engine.custom and grader.engine.custom.http)
        skills = self._install_skills(grader) if can_open else []
        viewer = Viewer(self.judge.context.max_bytes, opens_files=can_open)
        try:
            prompt, gaps = self._prompt(self._material(viewer), viewer, skills)
            message = f"{render('evaluate/judge_system')}\n\n{prompt}"
            return self._until_readable(grader, skills, message, deadline), gaps
        finally:
            remove_tree(self.workspace.path / _MATERIAL_FOLDER)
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

    def _material(self, viewer: Viewer) -> Material:
        request = self.workspace.request
        mentions = "\n".join([*self.judge.criteria, self.judge.reference, *request.case.inputs])
        material = gather_material(self.judge.context, self.seen, self.changes, request.files, viewer, mentions)
        for item in material.exhibits:
            self.files[f"context/{item.file}"] = item.text.encode(errors="replace")
        return material

    def _placed(self, item: Exhibit, viewer: Viewer, material: Material) -> Exhibit:
        """Return the exhibit as the prompt has it: whole, cut to the room, or as a file to open."""
        too_long = len(item.text) > viewer.room and not item.fitted
        if viewer.opens_files and (item.mode == "file_ref" or (item.mode == "include" and too_long)):
            return self._as_file(item)
        if not too_long:
            return replace(item, mode="include")
        material.left_out.append(f"the middle of the section “{item.title}”")
        return replace(item, mode="truncate", text=clip(item.text, viewer.room))

    def _as_file(self, item: Exhibit) -> Exhibit:
        folder = self.workspace.path / _MATERIAL_FOLDER
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(exist_ok=True)
        (folder / item.file).unlink(missing_ok=True)
        (folder / item.file).write_bytes(item.text.encode(errors="replace"))
        return replace(item, mode="file_ref", file=f"{_MATERIAL_FOLDER}/{item.file}")

    def _prompt(self, material: Material, viewer: Viewer, skills: Sequence[Installation] = ()) -> tuple[str, Gaps]:
        request = self.workspace.request
        exhibits = [self._placed(item, viewer, material) for item in material.exhibits]
        gaps = Gaps.of(material, self.seen)
        asked = [entry.content or "" for entry in self.seen.transcript if entry.role == "user"]
        texts = {} if viewer.opens_files else rubrics(self.judge, request.files)
        root = self.workspace.path
        prompt = render(
            "evaluate/judge",
            criteria=self.judge.criteria,
            reference=self.judge.reference,
            requests=request.case.inputs if len(asked) < 2 else asked,
            exhibits=exhibits,
            wrote_nothing=needs_changes(self.judge) and self.changes.wrote_nothing,
            gaps=gaps.parts,
            rubrics={name: clip(text, viewer.room) for name, text in texts.items()},
            skills={item.skill.name: item.skill.folder.relative_to(root).as_posix() for item in skills},
            agent=viewer.opens_files,
        )
        self.files["context/prompt.md"] = prompt.encode(errors="replace")
        return prompt, gaps
