"""Start a skill: written by a model from a request, or from a template that works as it is."""

import re
import secrets
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field

from upper.author.draft import Draft, FileText
from upper.author.scaffold import FIRST_VERSION, from_template, lint_errors, skill_text
from upper.author.stubs import outside_commands
from upper.author.verification import ATTEMPTS, write_verification
from upper.author.verification_plan import Target, skill_files, starter_plan
from upper.evaluate.budget import Budget, MeteredModel
from upper.models.protocol import Model, ModelError
from upper.models.select import NoModel, choose_fixer, open_model
from upper.models.structured import ask
from upper.skill.credentials import find_credentials
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.suite.extend import add_cases
from upper.system.errors import UpperError
from upper.system.events import activity, warn
from upper.system.files import remove_tree
from upper.system.prompts import render
from upper.system.secrets import redact

Kind = Literal["ordinary", "verification"]
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_BROWSER = re.compile(r"browser|playwright|\bclick|selector|浏览器|点击", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")


class NewSkill(BaseModel):
    path: Path
    kind: Kind
    written_by: str | None
    """The model, or None for the template."""
    files: list[str]


class _Ordinary(BaseModel):
    description: str = Field(description="What it does and when to use it. At most 1,024 characters.")
    body: str = Field(description="The Markdown of SKILL.md, without frontmatter.")
    files: list[FileText] = Field([], description="Only under references/, scripts/ or assets/.")
    example_request: str
    example_criteria: list[str]


def new_skill(
    folder: Path,
    kind: Kind,
    request: str,
    *,
    fixer: str | None,
    use_model: bool = True,
    browser: bool | None = None,
    budget: Budget | None = None,
) -> NewSkill:
    """With `browser` unset, the request decides."""
    _check(folder, request := _URL_LOGIN.sub("", request.strip()))
    target = Target(folder.name, request, bool(_BROWSER.search(request)) if browser is None else browser)
    model = _writer(fixer) if use_model and request else None
    if model and budget:
        model = MeteredModel(model, budget)
    files = _written(model, kind, target) if model else None
    written_by = model.name if model and files else None
    if files is None:
        files = skill_files(target, starter_plan(target)) if kind == "verification" else _starter(target)
    _create(folder, files)
    return NewSkill(path=folder, kind=kind, written_by=written_by, files=list(files))


def _check(folder: Path, request: str) -> None:
    if not _NAME.fullmatch(folder.name):
        raise UpperError(f"the name {folder.name!r} must be 1 to 64 lower-case letters, digits and single hyphens")
    if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise UpperError("this already exists; choose another name", folder)
    if find_credentials(request) or redact(request) != request:
        raise UpperError("the request holds a credential; leave it out, as a skill takes secrets from the environment")


def _writer(fixer: str | None) -> Model | None:
    try:
        model = open_model(choose_fixer(fixer))
    except NoModel:
        if fixer:
            raise
        warn("No model was found, so the template is used. `upper doctor` says how to add one.")
        return None
    if model.small:
        warn(f"{model.name} is too small to write a skill, so the template is used.")
    return None if model.small else model


def _written(model: Model, kind: Kind, target: Target) -> Snapshot | None:
    try:
        with activity(f"Writing {target.name}"):
            return write_verification(model, target) if kind == "verification" else _write_ordinary(model, target)
    except ModelError as error:
        if error.fault != "bad_reply":
            raise
        warn(error.message)
        return None


def _write_ordinary(model: Model, target: Target) -> Snapshot | None:
    previous, problems = "", list[str]()
    for _ in range(ATTEMPTS):
        prompt = render("author/ordinary", target=target, previous=previous, problems=problems)
        plan = ask(model, render("author/new_system"), prompt, _Ordinary)
        problems = [f"{file.path} is not in references/, scripts/ or assets/" for file in plan.files if _strays(file)]
        problems += Draft(messages=[plan.example_request], criteria=plan.example_criteria, files=plan.files).problems()
        if not problems and not (problems := lint_errors(target.name, files := _assemble(target.name, plan))):
            return files
        previous = plan.model_dump_json(indent=1)
    warn(f"What {model.name} wrote did not pass the checks: {'; '.join(problems)}")
    return None


def _strays(file: FileText) -> bool:
    parts = PurePosixPath(file.path).parts
    return len(parts) < 2 or parts[0] not in ("references", "scripts", "assets")


def _starter(target: Target) -> Snapshot:
    task = " ".join(target.request.split())[:900].rstrip(".。") or target.name.replace("-", " ")
    plan = _Ordinary(
        description=f"Use when the user asks for this: {task}.",
        body=from_template("ordinary.md", name=target.name, request=target.request),
        example_request=task,
        example_criteria=["The reply does what was asked, or asks for the input that it lacks."],
    )
    return _assemble(target.name, plan)


def _assemble(name: str, plan: _Ordinary) -> Snapshot:
    front = {"name": name, "description": " ".join(plan.description.split()), "metadata": {"version": FIRST_VERSION}}
    files = Snapshot.of_texts({SKILL_FILE: skill_text(front, plan.body)})
    for file in plan.files:
        files = files.with_text(str(PurePosixPath(file.path)), file.content)
    example = Draft(title="A first example", messages=[plan.example_request], criteria=plan.example_criteria)
    case = example.to_case("first-example", "What the skill was written for.", outside_commands(files))
    return add_cases(files, None, name, [case])


def _create(folder: Path, files: Snapshot) -> None:
    staging = folder.with_name(f".upper-{secrets.token_hex(6)}")
    try:
        files.write(staging)
        staging.rename(folder)
    finally:
        remove_tree(staging)
