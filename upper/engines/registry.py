"""Which engines there are, and how one is chosen, checked and opened."""

import difflib
import os
import shutil
from dataclasses import dataclass, replace
from importlib import import_module

from upper.engines.protocol import Engine, Job
from upper.engines.variables import with_model_expanded
from upper.suite.model import EngineConfig
from upper.system.errors import UpperError


@dataclass(frozen=True)
class _Known:
    factory: str
    """`module.Class` in this package, imported only when the engine runs."""
    skills_dir: str
    program: str | None = None
    package: str = ""
    host_variables: tuple[str, ...] = ()
    """Set by this agent for the commands that it runs."""


_KNOWN = {
    "claude_code": _Known(
        "claude_code.ClaudeCode", ".claude/skills", "claude", "@anthropic-ai/claude-code", ("CLAUDECODE",)
    ),
    "codex": _Known("codex.Codex", ".codex/skills", "codex", "@openai/codex", ("CODEX_THREAD_ID", "CODEX_SANDBOX")),
    "qwen_code": _Known("qwen_code.QwenCode", ".qwen/skills", "qwen", "@qwen-code/qwen-code", ("QWEN_CODE",)),
    "opencode": _Known("opencode.OpenCode", ".opencode/skills", "opencode", "opencode-ai", ("OPENCODE",)),
    "qodercli": _Known("qodercli.QoderCli", ".qoder/skills", "qodercli", "@qoder-ai/qodercli", ("QODER_CLI",)),
    "builtin": _Known("builtin.BuiltinEngine", ".agents/skills"),
    "prompt": _Known("prompt.PromptEngine", ".agents/skills"),
    "verify": _Known("verify.VerifyEngine", ".agents/skills"),
}
_ALIASES = {"claude": "claude_code", "qwen": "qwen_code", "qoder": "qodercli", "qoder_cli": "qodercli"}
PROGRAMS: dict[str, str] = {name: known.program for name, known in _KNOWN.items() if known.program}
_OWN = ("builtin", "prompt", "verify")


def canonical_name(name: str) -> str:
    """A custom engine's name comes back as it is."""
    plain = name.strip().lower().replace("-", "_")
    return plain if plain in _KNOWN else _ALIASES.get(plain, name)


def skills_dir(config: EngineConfig) -> str | None:
    known = _known(config)
    return known.skills_dir if known else None


def program_of(config: EngineConfig) -> str | None:
    known = _known(config)
    program = known.program if known else None
    return "qoderclicn" if program == "qodercli" and config.kwargs.get("edition") == "cn" else program


def install_command_for(name: str) -> str:
    return f"npm install -g {_KNOWN[canonical_name(name)].package}"


def open_engine(job: Job) -> Engine:
    job = replace(job, config=with_model_expanded(job.config))
    if not (known := _known(job.config)):
        from upper.engines.custom.engine import Custom

        return Custom(job)
    module, name = known.factory.split(".")
    engine: Engine = getattr(import_module(f"upper.engines.{module}"), name)(job)
    return engine


def check_engine(config: EngineConfig, api_key: str | None = None) -> None:
    """Raise what would stop every trial, before any has started."""
    config = with_model_expanded(config)
    known = _known(config)
    if known is None and config.custom is None:
        raise UpperError(_unknown(config.name))
    if known is None:
        from upper.engines.custom.check import check_custom

        check_custom(config, api_key)
    elif not config.kwargs.get("max_steps", "0").isdecimal():
        raise UpperError(f"engine.kwargs.max_steps must be a whole number, not {config.kwargs['max_steps']!r}")
    elif (program := program_of(config)) and not shutil.which(program):
        raise UpperError(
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
    return [name for name, known in _KNOWN.items() if any(map(os.environ.get, known.host_variables))]


def _known(config: EngineConfig) -> _Known | None:
    name = canonical_name(config.name)
    # skill-up has no engines of these names, so a suite may use them for a custom one.
    if config.custom and (name in _OWN or config.name == "claude"):
        return None
    return _KNOWN.get(name)


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name, _KNOWN, 1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    return f"unknown engine {name!r}{hint}. Use one of {', '.join(_KNOWN)}, or describe it under engine.custom"
