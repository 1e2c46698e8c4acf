"""Which engines and models are tested, from the flags, the variables and the suite."""

import os

from upper.engines.registry import PROGRAMS, canonical_name, default_engine, skills_dir
from upper.engines.variables import with_model_expanded
from upper.evaluate.options import TrialOptions
from upper.models.credentials import is_configured, load_user_settings, variable
from upper.models.select import choose_fixer, open_model
from upper.suite.model import EngineConfig
from upper.system.agents import AGENTS
from upper.system.errors import UpperError

OWN_PROVIDERS = ("anthropic", "openai", "ollama", "local", "claude-cli", "codex-cli")


def choose_engines(named: EngineConfig | None, options: TrialOptions) -> list[EngineConfig]:
    """`named` is the suite's engine."""
    load_user_settings()
    names = options.engines or [named.name if named else default_engine()]
    own = named.name if named else None
    unique = dict.fromkeys(name if name == own else canonical_name(name) for name in names)
    return [_choose(name, named, options) for name in unique]


def runs_on_own_model(config: EngineConfig) -> bool:
    return config.name in ("builtin", "prompt") and config.custom is None


def is_agent_cli(config: EngineConfig) -> bool:
    return config.name in PROGRAMS


def model_name(config: EngineConfig) -> str:
    return f"{config.provider}/{config.model}" if config.provider and config.model else config.model or ""


def with_model(config: EngineConfig, name: str) -> EngineConfig:
    """`name` is split at its first slash. Another provider does not inherit the address."""
    provider, _, model = name.partition("/") if "/" in name else ("", "", name)
    base_url = config.base_url if provider in ("", config.provider) else None
    return config.model_copy(update={"provider": provider or None, "model": model, "base_url": base_url})


def can_serve(engine: str, provider: str | None) -> bool:
    """An agent speaks its maker's protocol. Other providers' servers may offer either."""
    if provider not in ("anthropic", "openai") or engine not in AGENTS:
        return True
    return AGENTS[engine].vendor in (None, provider)


def _choose(name: str, named: EngineConfig | None, options: TrialOptions) -> EngineConfig:
    config = _with_flags(with_model_expanded(_from_suite(name, named)), options)
    if not runs_on_own_model(config):
        return config
    borrowed = named is not None and named.name != name and not (options.model or options.provider)
    if not config.model or (borrowed and not _opens(config, options)):
        return with_model(EngineConfig(name=name, kwargs=config.kwargs), options.fixer or choose_fixer(None))
    return config


def _from_suite(name: str, named: EngineConfig | None) -> EngineConfig:
    bare = EngineConfig(name=name)
    if named is None:
        return bare
    if name == named.name:
        return named
    if named.custom and skills_dir(bare) is None:
        return named.model_copy(update={"name": name})
    if named.provider and can_serve(name, named.provider):
        return EngineConfig(name=name, provider=named.provider, model=named.model, base_url=named.base_url)
    return bare


def _with_flags(config: EngineConfig, options: TrialOptions) -> EngineConfig:
    provider, model = options.provider or config.provider, options.model
    if model and not options.provider and _names_provider(model, config):
        provider, _, model = model.partition("/") if "/" in model else (None, "", model)
    model = model or (provider and os.environ.get(variable(provider, "MODEL"))) or config.model
    base_url = config.base_url if config.provider in (None, provider) else None
    kwargs = {**config.kwargs, **options.engine_kwargs}
    return config.model_copy(update={"provider": provider, "model": model, "base_url": base_url, "kwargs": kwargs})


def _names_provider(model: str, config: EngineConfig) -> bool:
    first, slash, _ = model.partition("/")
    if runs_on_own_model(config) and first in OWN_PROVIDERS:
        return True
    if not slash or config.name == "opencode":
        return False
    return first in ("anthropic", "openai") or is_configured(first)


def _opens(config: EngineConfig, options: TrialOptions) -> bool:
    try:
        open_model(model_name(config), base_url=config.base_url, api_key=options.api_key)
    except UpperError:
        return False
    return True
