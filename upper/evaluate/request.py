"""Everything that one trial needs, as a value that can be hashed or sent to another machine."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from upper.engines.registry import check_engine, skills_dir
from upper.evaluate.engine_choice import choose_engines, model_name, runs_on_own_model
from upper.evaluate.fingerprint import fields_of, fingerprint_of
from upper.evaluate.grading.choice import Grader, GraderChoice, ModelGrader
from upper.evaluate.install import skill_name_of
from upper.evaluate.options import TrialOptions
from upper.evaluate.runners.support import check_runner, environment_to_run
from upper.evaluate.subject import Subject
from upper.evaluate.surroundings import Surroundings
from upper.models.select import open_model
from upper.results.state import state_dir
from upper.results.trial import GRADING_REVISION, Configuration, Status, Trial
from upper.skill.dotenv import without_dotenv
from upper.skill.snapshot import Snapshot
from upper.suite.model import AgentJudge, Case, EngineConfig, Settings
from upper.system.sandbox import sandbox_image
from upper.system.secrets import remember_secrets_among

JudgeKey = tuple[str | None, str, bool]


@dataclass(frozen=True)
class WholeSuite:
    """What another program needs to run the case itself."""

    home: Path
    files: Snapshot
    file: str
    baseline: bool


@dataclass(frozen=True, kw_only=True)
class TrialRequest:
    case: Case
    engine: EngineConfig
    configuration: Configuration
    skill_name: str
    files: Snapshot
    """The skill under test, without its suite."""
    needed: Mapping[str, Snapshot]
    surroundings: Surroundings = field(default_factory=Surroundings)
    settings: Settings
    choice: GraderChoice
    graders: Mapping[JudgeKey, Grader]
    """Those settled beforehand. A cluster's worker chooses from its own keys."""
    api_key: str | None = field(default=None, repr=False)
    sandbox: bool = False
    allow_services: bool = False
    hidden: tuple[Path, ...] = ()
    whole_suite: WholeSuite | None = None
    workspace: Path | None = None
    """The user's own folder to run in, rather than a fresh one."""
    keep_workspace: bool = False
    model_flag: str | None = None
    """This trial's `--model` as it was typed, where several were given."""

    @property
    def label(self) -> str:
        return self.engine.name

    @property
    def own_models(self) -> list[str]:
        """Those that upper calls itself."""
        judges = [grader.name for grader in self.graders.values() if isinstance(grader, ModelGrader)]
        return [model_name(self.engine), *judges] if runs_on_own_model(self.engine) else judges

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what the outcome depends on. Trials are stored under it, so it is a stored format."""
        case = fields_of(self.case, without=("file", "line", "title", "description", "tag"))
        settings = fields_of(self.settings, without=("engine",))
        skipped = bool(self.case.needs_service) and not self.allow_services
        judged = any(isinstance(judge, AgentJudge) for judge in self.case.judges)
        named = [self.choice.judge_model, self.choice.fixer] if judged else []
        graders = [*self.graders.values()] or named
        mode = (self.configuration, self.sandbox, skipped, self.whole_suite is not None, self.workspace)
        parts = (self.skill_name, self.files, self.needed, case, self.engine, settings, graders, mode)
        return fingerprint_of(*parts, *self.surroundings.identity)

    def grader_for(self, judge: AgentJudge) -> Grader:
        return self.graders.get(_judge_key(judge)) or self.choice.grader_for(judge)

    def blank_trial(self, status: Status, error: str = "") -> Trial:
        return Trial(
            case_id=self.case.id,
            title=self.case.title,
            status=status,
            engine=self.label,
            configuration=self.configuration,
            fingerprint=self.fingerprint,
            grading_revision=GRADING_REVISION,
            started_at=time.time_ns(),
            prompt=next(iter(self.case.inputs), ""),
            error=error,
            turns=0,
        )


def plan_trials(
    subject: Subject,
    options: TrialOptions,
    cases: Sequence[Case] | None = None,
    *,
    configuration: Configuration = "with_skill",
) -> list[TrialRequest]:
    """One request per engine and case. Raises UpperError for whatever would stop them all."""
    suite = subject.suite
    check_runner(suite, options)
    # What a cluster's worker remembers stays there, and the fixer is asked from here.
    remember_secrets_among(suite.settings.environment.env)
    here = options.runner == "upper" and not options.scheduler
    whole = WholeSuite(subject.home, subject.files, suite.file, suite.baseline) if options.runner != "upper" else None
    hidden = (subject.home, state_dir(subject.home), *([options.state_dir.resolve()] if options.state_dir else []))
    if suite.file.startswith("../"):
        hidden += ((subject.home / suite.file).resolve(),)
    environment = environment_to_run(suite.settings.environment, options)
    settings = suite.settings.model_copy(update={"environment": environment})
    in_container = bool(environment.image or (options.sandbox and sandbox_image()))
    requests = []
    for engine in choose_engines(suite.settings.engine, options):
        if here:
            _check_engine(engine, options, in_container)
        choice = GraderChoice(engine, options.judge_model, options.fixer, options.api_key)
        chosen: dict[JudgeKey, Grader] = {}
        # A custom engine has no folder of skills, and two cannot share the workspace's root.
        has_room = bool(skills_dir(engine))
        requests += [
            TrialRequest(
                case=case,
                engine=engine,
                configuration=configuration,
                skill_name=subject.skill.name,
                files=subject.installed,
                needed=subject.needed,
                surroundings=subject.surroundings,
                settings=_with_neighbours(subject, case, settings) if has_room else settings,
                choice=choice,
                graders=_graders(case, choice, chosen) if here else {},
                api_key=options.api_key,
                sandbox=options.sandbox,
                allow_services=options.allow_services,
                hidden=hidden,
                whole_suite=whole,
            )
            for case in (suite.cases if cases is None else cases)
        ]
    return [_without_keys(request) if request.case.generated else request for request in requests]


def _without_keys(request: TrialRequest) -> TrialRequest:
    """Every skill that the trial installs loses its `.env` files."""
    skills = [
        source.model_copy(update={"files": source.files and without_dotenv(source.files)})
        for source in request.settings.skills
    ]
    return replace(
        request,
        files=without_dotenv(request.files),
        needed={name: without_dotenv(files) for name, files in request.needed.items()},
        settings=request.settings.model_copy(update={"skills": skills}),
    )


def _with_neighbours(subject: Subject, case: Case, settings: Settings) -> Settings:
    """The settings, with the neighbouring skills that this case has to meet."""
    beside = list(subject.deferred_skills(case))
    if case.should_trigger is not None:
        beside += subject.neighbours
    if not beside:
        return settings
    skills = list(settings.skills)
    names = {subject.skill.name, *(skill_name_of(source) for source in skills if source.files)}
    for source in beside:
        if skill_name_of(source) not in names:
            names.add(skill_name_of(source))
            skills.append(source)
    return settings.model_copy(update={"skills": skills})


def _check_engine(engine: EngineConfig, options: TrialOptions, in_container: bool) -> None:
    check_engine(engine, options.api_key, in_container=in_container)
    if runs_on_own_model(engine):
        open_model(model_name(engine), base_url=engine.base_url, api_key=options.api_key)


def _judge_key(judge: AgentJudge) -> JudgeKey:
    return judge.model, repr(judge.engine), bool(judge.skills)


def _graders(case: Case, choice: GraderChoice, chosen: dict[JudgeKey, Grader]) -> dict[JudgeKey, Grader]:
    judges = {_judge_key(judge): judge for judge in case.judges if isinstance(judge, AgentJudge)}
    chosen.update({key: choice.grader_for(judge) for key, judge in judges.items() if key not in chosen})
    return {key: chosen[key] for key in judges}
