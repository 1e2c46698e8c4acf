"""Who grades an `agent_judge`."""

from dataclasses import dataclass, field

from upper.engines.registry import check_engine
from upper.engines.variables import with_model_expanded
from upper.evaluate.engine_choice import OWN_PROVIDERS, can_serve, is_agent_cli, runs_on_own_model, with_model
from upper.models.protocol import Model
from upper.models.select import choose_fixer, open_model
from upper.suite.model import AgentJudge, EngineConfig
from upper.system.errors import NotSetUp, UpperError
from upper.system.events import warn


@dataclass(frozen=True)
class ModelGrader:
    """One call to a model, with everything in the prompt."""

    name: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)

    def open(self) -> Model:
        return open_model(self.name, base_url=self.base_url, api_key=self.api_key)


@dataclass(frozen=True)
class AgentGrader:
    """A fresh agent in the trial's workspace."""

    engine: EngineConfig
    api_key: str | None = field(default=None, repr=False)


Grader = ModelGrader | AgentGrader


@dataclass(frozen=True)
class GraderChoice:
    tested: EngineConfig
    judge_model: str | None = None
    fixer: str | None = None
    api_key: str | None = field(default=None, repr=False)

    def grader_for(self, judge: AgentJudge) -> Grader:
        """Raises UpperError if there is none to be had on this machine."""
        if self.judge_model:
            return self._direct(self.judge_model)
        if judge.engine:
            engine = with_model_expanded(judge.engine)
            key = self.api_key if engine.provider == self.tested.provider else None
            check_engine(engine, key)
            return AgentGrader(engine, key)
        return self._for_named(judge.model, bool(judge.skills)) if judge.model else self._fallback()

    def _for_named(self, name: str, has_skills: bool) -> Grader:
        agent = self._on_tested_agent(name)
        # Only the agent can run a judge skill's scripts, or knows which protocol another provider speaks.
        if agent and ((has_skills and is_agent_cli(self.tested)) or name.partition("/")[0] not in OWN_PROVIDERS):
            return agent
        try:
            return self._direct(name)
        except UpperError as error:
            if agent:
                return agent
            try:
                grader = self._fallback()
            except UpperError:
                raise NotSetUp(f"the suite's judge cannot run: {error.message} Or pass --judge-model.") from error
            warn(f"The suite's judge {name} cannot run here, so {grader.name} judges. Choose with --judge-model.")
            return grader

    def _fallback(self) -> ModelGrader:
        return self._direct(self.fixer or choose_fixer(None))

    def _direct(self, name: str) -> ModelGrader:
        same = name.partition("/")[0] == self.tested.provider
        grader = ModelGrader(name, self.tested.base_url, self.api_key) if same else ModelGrader(name)
        grader.open()
        return grader

    def _on_tested_agent(self, name: str) -> AgentGrader | None:
        engine = with_model(self.tested, name)
        if runs_on_own_model(engine) or not (engine.custom or is_agent_cli(engine)):
            return None
        if name.partition("/")[0] in ("claude-cli", "codex-cli", "local"):
            return None
        if engine.provider in (None, self.tested.provider):
            return AgentGrader(engine.model_copy(update={"provider": self.tested.provider}), self.api_key)
        if not can_serve(engine.name, engine.provider):
            return None
        return AgentGrader(engine, None if self.tested.provider else self.api_key)
