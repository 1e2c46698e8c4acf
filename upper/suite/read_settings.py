"""The blocks of an eval.yaml that say what runs the cases: engine, environment, skills and simulator."""

import os
from typing import get_args

from upper.skill.model import SKILL_FILE
from upper.suite.fields import Fields
from upper.suite.markers import PLACEHOLDER_ENGINE, is_placeholder
from upper.suite.model import (
    CustomEngine,
    EngineConfig,
    Environment,
    HttpFile,
    HttpTransport,
    LocalTransport,
    RetryReason,
    Settings,
    Simulator,
    SkillSource,
)
from upper.suite.spelling import meant
from upper.suite.templates import why_not_public
from upper.system.agents import ENGINES, canonical_name

_PROVIDERS = ("anthropic", "openai", "ollama", "local")
_CLI_MODELS = ("claude-cli", "codex-cli")
_LOCAL_KEYS = "command args cwd input_file output_file"
_ENVIRONMENT_KEYS = (
    "type env setup_steps image workspace_mount entrypoint network_policy allowed_egress sandbox_template "
    "use_server_proxy ready_timeout_seconds sandbox_timeout_seconds metadata kwargs cleanup_sessions agent_home"
)


def read_settings(top: Fields, cases: Fields) -> Settings:
    retries = cases.section("retry_policy", "max_retries retry_on")
    return Settings(
        engine=read_engine(top),
        environment=_environment(top.section("environment", _ENVIRONMENT_KEYS)),
        skills=read_skills(top) if top.has("skills") else [SkillSource()],
        simulator=_simulator(top),
        max_retries=retries.integer("max_retries", 0, 10) or 0,
        retry_on=retries.choices("retry_on", get_args(RetryReason)),
    )


def read_engine(parent: Fields) -> EngineConfig | None:
    engine = parent.section("engine", "name model custom kwargs version entry")
    if not engine.entries or (len(engine.entries) == 1 and is_placeholder(engine, "name", PLACEHOLDER_ENGINE)):
        return None
    written = engine.required("name")
    name = canonical_name(written)
    # skill-up has no engine of this name, so a suite may use it for a custom one.
    if written == "claude" and engine.has("custom"):
        name = written
    if name and name not in ENGINES and not engine.has("custom"):
        right = meant(name, ENGINES)
        advice = f"did you mean `{right}`?" if right else f"use {', '.join(ENGINES)}, or add `engine.custom`"
        engine.error(f"unknown engine `{name}`; {advice}", "name")
    if engine.has("entry"):
        engine.warn(f"{engine.name('entry')} is ignored", "entry")
    if name in ENGINES and engine.has("custom"):
        engine.warn(f"{engine.name('custom')} is ignored, because `{name}` is a built-in engine", "custom")
    provider, model, base_url = _model(engine, name)
    return EngineConfig(
        name=name,
        version=engine.text("version"),
        provider=provider,
        model=model,
        base_url=base_url,
        kwargs=engine.text_map("kwargs"),
        custom=_custom(engine) if name not in ENGINES and engine.has("custom") else None,
    )


def _model(engine: Fields, engine_name: str) -> tuple[str | None, str | None, str | None]:
    """Provider, name and base URL."""
    if engine.has("model") and isinstance(text := engine.entries["model"].value, str):
        prefix, _, rest = text.partition("/")
        split = rest and prefix in _PROVIDERS and engine_name != "opencode"
        return (prefix, rest, None) if split else (None, text or None, None)
    model = engine.section("model", "provider name base_url params")
    if model.has("params"):
        model.warn(f"{model.name('params')} is ignored", "params")
    provider, name = model.text("provider") or None, model.text("name") or None
    if provider in _CLI_MODELS and name is None:
        provider, name = None, provider
    return provider, name, model.text("base_url") or None


def _custom(engine: Fields) -> CustomEngine:
    custom = engine.section(
        "custom", "transport local http response_format conversation_mode timeout_seconds env kwargs"
    )
    custom.need("transport")
    is_http = custom.choice("transport", ("local", "http")) == "http"
    is_text = custom.choice("response_format", ("session_result", "text")) == "text"
    is_stateful = custom.choice("conversation_mode", ("batch", "stateful")) == "stateful"
    if is_text and is_stateful:
        custom.error("a stateful engine needs `response_format: session_result`", "conversation_mode")
    kwargs = custom.text_map("kwargs")
    local = None if is_http else custom.section("local", _LOCAL_KEYS)
    http = custom.section("http", "url method headers request_body files") if is_http else None
    if transport := local or http:
        _check_public(transport, {**kwargs, **engine.text_map("kwargs")})
    return CustomEngine(
        transport="http" if is_http else "local",
        response_format="text" if is_text else "session_result",
        conversation_mode="stateful" if is_stateful else "batch",
        timeout_seconds=custom.integer("timeout_seconds") or None,
        env=custom.text_map("env"),
        kwargs=kwargs,
        local=_local(local) if local else None,
        http=_http(http) if http else None,
    )


def _check_public(transport: Fields, kwargs: dict[str, str]) -> None:
    for key in transport.present(f"{_LOCAL_KEYS} url"):
        whole = transport.entries[key]
        for node in whole.value if isinstance(whole.value, list) else [whole]:
            if isinstance(node.value, str) and (problem := why_not_public(node.value, transport.name(key), kwargs)):
                transport.source.report("error", problem, node.line)


def _local(local: Fields) -> LocalTransport:
    return LocalTransport(
        command=local.required("command"),
        args=local.texts("args", blank=True),
        cwd=local.workspace_path("cwd"),
        input_file=local.workspace_path("input_file") or "inputs/messages.json",
        output_file=local.workspace_path("output_file"),
    )


def _http(http: Fields) -> HttpTransport:
    http.choice("method", ("POST", "post"))
    files = []
    for file in http.sections("files", "path required"):
        file.need("path")
        files.append(HttpFile(path=file.workspace_path("path") or "", required=file.flag("required") is not False))
    return HttpTransport(
        url=http.required("url"), headers=http.text_map("headers"), request_body=http.data("request_body"), files=files
    )


def _environment(environment: Fields) -> Environment:
    kind = environment.choice("type", ("none", "docker", "opensandbox"))
    policy = environment.choice("network_policy", ("deny_all", "allow_declared"))
    env = environment.text_map("env")
    if kind == "docker":
        environment.need("image")
    mount = environment.text("workspace_mount")
    if mount is not None and (not mount.startswith("/") or not mount.strip("/")):
        environment.error("environment.workspace_mount must be an absolute path, such as /workspace", "workspace_mount")
    if policy == "allow_declared":
        environment.need("allowed_egress")
    for name, node in environment.mapping("env").items():
        if name == "SKILL_UP_VARIANT":
            environment.source.report("error", f"{name} is reserved: each trial sets it", node.line)
        elif not name or "=" in name or "\0" in name + env[name]:
            environment.source.report("error", f"`{name}` cannot be set as a variable", node.line)
    return Environment.model_validate(
        {
            "type": kind or "none",
            "env": env,
            "setup_steps": [step.required("run") for step in environment.sections("setup_steps", "run")],
            "network_policy": policy,
            "image": environment.text("image"),
            "workspace_mount": mount,
            "entrypoint": environment.texts("entrypoint", blank=True),
            "agent_home": environment.choice("agent_home", ("inherited", "temporary")) or "inherited",
        }
    )


def _simulator(top: Fields) -> Simulator | None:
    if not top.has("user_simulator"):
        return None
    simulator = top.section("user_simulator", "provider model protocol timeout_seconds")
    simulator.need("protocol")
    return Simulator(
        provider=simulator.required("provider"),
        model=simulator.required("model"),
        protocol="anthropic" if simulator.choice("protocol", ("openai", "anthropic")) == "anthropic" else "openai",
        timeout_seconds=simulator.integer("timeout_seconds") or None,
    )


def read_skills(parent: Fields, *, for_judge: bool = False) -> list[SkillSource]:
    skills: list[SkillSource] = []
    for entry in parent.sections("skills", "source path target include exclude"):
        skill = _skill(entry, for_judge)
        if any((other.target or other.path) == (skill.target or skill.path) for other in skills):
            entry.error("two skills would be installed in the same place; give one another `target`")
        skills.append(skill)
    return skills


def _skill(entry: Fields, for_judge: bool) -> SkillSource:
    loading = entry.source.loading
    entry.choice("source", ("local_path",))
    entry.need("path")
    path = entry.existing("path", "folder") or "."
    if os.path.realpath(loading.shown(path)) == str(loading.home):
        path = "."
    elif for_judge:
        loading.own(path)
    if path != "." and not loading.is_file(f"{path}/{SKILL_FILE}"):
        entry.warn(f"`{path}` holds no {SKILL_FILE}, so no agent will load it", "path")
    return SkillSource(
        path=path,
        target=entry.workspace_path("target"),
        include=entry.texts("include"),
        exclude=entry.texts("exclude"),
        files=None if path == "." else entry.read_folder("path", path),
    )
