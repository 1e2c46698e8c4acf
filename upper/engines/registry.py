"""Which engines there are, and how one is chosen, checked and opened."""

import difflib
import os
import shutil
from dataclasses import replace
from importlib import import_module

from upper.engines.protocol import Engine, Job
from upper.engines.variables import with_model_expanded
from upper.suite.model import EngineConfig
from upper.system.agents import AGENTS, ENGINES, OWN_ENGINES, SHARED_SKILLS, Agent, agent_named, find_agent
from upper.system.agents import canonical_name as canonical_name
from upper.system.errors import NotSetUp, UpperError

PROGRAMS = {name: agent.program for name, agent in AGENTS.items()}


def agent_of(config: EngineConfig) -> Agent | None:
    """The agent that this engine drives. None for a custom engine, and for upper's own."""
    # skill-up has no engine of this name, so a suite may use it for a custom one.
    if config.custom and config.name == "claude":
        return None
    return find_agent(config.name)


def skills_dir(config: EngineConfig) -> str | None:
    """Where a trial puts skills. None for a custom engine."""
    agent = agent_of(config)
    if agent:
        return agent.trial_skills
    return SHARED_SKILLS if _class_path(config) else None


def program_of(config: EngineConfig) -> str | None:
    agent = agent_of(config)
    if agent is None:
        return None
    if agent.name == "qodercli" and config.kwargs.get("edition") == "cn":
        return "qoderclicn"
    return agent.program


def install_command_for(name: str) -> str:
    return f"npm install -g {agent_named(name).package}"


def open_engine(job: Job) -> Engine:
    job = replace(job, config=with_model_expanded(job.config))
    class_path = _class_path(job.config)
    if class_path is None:
        from upper.engines.custom.engine import Custom

        return Custom(job)
    module, name = class_path.split(".")
    engine: Engine = getattr(import_module(f"upper.engines.{module}"), name)(job)
    return engine


def check_engine(config: EngineConfig, api_key: str | None = None, *, in_container: bool = False) -> None:
    """Raise what would stop every trial, before any has started. A container brings its own programs."""
    config = with_model_expanded(config)
    class_path = _class_path(config)
    if class_path is None and config.custom is None:
        raise UpperError(_unknown(config.name))
    if class_path is None:
        from upper.engines.custom.check import check_custom

        check_custom(config, api_key, in_container=in_container)
    elif not config.kwargs.get("max_steps", "0").isdecimal():
        raise UpperError(f"engine.kwargs.max_steps must be a whole number, not {config.kwargs['max_steps']!r}")
    elif (program := program_of(config)) and not in_container and not shutil.which(program):
        raise NotSetUp(
            f"the engine {config.name} needs `{program}` on PATH. "
            f"Install it with `{install_command_for(config.name)}`, or choose another with --engine"
        )


def default_engine() -> str:
    """The agent that upper runs inside, else one that is installed, else upper's own."""
    installed = [name for name, program in PROGRAMS.items() if shutil.which(program)]
    hosts = [name for name in host_agents() if name in installed]
    return next(iter(hosts + installed), "builtin")


def host_agents() -> list[str]:
    """Those that upper runs inside."""
    return [name for name, agent in AGENTS.items() if any(map(os.environ.get, agent.host_variables))]


def _class_path(config: EngineConfig) -> str | None:
    """`module.Class` of a built-in engine."""
    agent = agent_of(config)
    if agent:
        return agent.engine
    if config.custom:
        return None
    return OWN_ENGINES.get(canonical_name(config.name))


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name, ENGINES, 1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    return f"unknown engine {name!r}{hint}. Use one of {', '.join(ENGINES)}, or describe it under engine.custom"
