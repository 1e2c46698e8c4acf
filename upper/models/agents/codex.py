"""Start Codex with its user's login and provider, and without their skills, servers and instructions."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upper.models.agents.events import Json
from upper.models.agents.setup import KEYCHAINS, Setup, outside_host, read_settings_text
from upper.models.usage import Usage
from upper.system.files import user_folder, write_atomic

LOGIN_HINT = "Log in with `codex login`, or set OPENAI_API_KEY"
_OPENAI = "https://api.openai.com/v1"
_OUR_PROVIDER = "upper"
_KEY_VARIABLE = "UPPER_CODEX_API_KEY"
_CARRIED = (
    "model", "model_reasoning_effort", "model_provider", "openai_base_url", "chatgpt_base_url",
    "cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
)  # fmt: skip
_RETRIES = {"request_max_retries": 2, "stream_max_retries": 2}
_FEATURES_OFF = ("plugins", "apps", "memories", "daemon_auto_start", "daemon_updates", "unbounded_connection_retries")


def codex_setup(
    env: Mapping[str, str],
    folder: Path,
    settings: Mapping[str, Any],
    api_key: str | None = None,
    url: str | None = None,
    wire_api: str = "responses",
) -> tuple[Setup, str | None]:
    """`settings` are keys of config.toml. Also gives the model, where it is known."""
    theirs = user_folder("CODEX_HOME", ".codex")
    user = _user_config(theirs)
    setup = Setup(outside_host(env), ["exec", "--json", "--skip-git-repo-check"])
    setup.inherit("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
    config = {
        **user.only(*_CARRIED),
        **_provider(setup, user, api_key, url, wire_api),
        "approval_policy": "never",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        **settings,
        "features": dict.fromkeys(_FEATURES_OFF, False) | settings.get("features", {}),
    }
    lines = [f"{key}={_toml(value)}" for key, value in config.items()]
    needs_login = config.get("model_provider") != _OUR_PROVIDER
    if needs_login and _uses_keyring(user):
        # The keyring files a login under the path of its folder, so no other folder will do.
        setup.env["CODEX_HOME"] = str(theirs)
        setup.shared.append(theirs)
        setup.share(KEYCHAINS)
        setup.arguments += ["--ignore-user-config", *(word for line in lines for word in ("-c", line))]
    else:
        # Codex makes no helpers, such as `apply_patch`, in a home that lies in the temporary folder.
        (temporary := folder.with_name("tmp")).mkdir(exist_ok=True)
        setup.env |= {"CODEX_HOME": str(folder), "TMPDIR": str(temporary)}
        write_atomic(folder / "config.toml", "\n".join(lines) + "\n", 0o600)
        if needs_login:
            setup.lend(theirs / "auth.json", folder / "auth.json")
    return setup, config.get("model")


def configured_model() -> str | None:
    """The model in the user's own settings. Without one, Codex picks its default."""
    return _user_config(user_folder("CODEX_HOME", ".codex"))["model"].text or None


def has_login() -> bool:
    """Or a provider of the user's own."""
    theirs = user_folder("CODEX_HOME", ".codex")
    user = _user_config(theirs)
    return os.path.isfile(theirs / "auth.json") or _uses_keyring(user) or bool(user["model_providers"])


def user_skills_off() -> list[dict[str, Any]]:
    """For `skills.config`. By path, since the user's copy of a skill has the same name as the one under test."""
    roots = (Path.home() / ".agents", user_folder("CODEX_HOME", ".codex"))
    files = [file for root in roots for depth in range(1, 5) for file in root.glob(f"skills/{'*/' * depth}SKILL.md")]
    return [{"path": str(file), "enabled": False} for file in files]


def _uses_keyring(user: Json) -> bool:
    return user["cli_auth_credentials_store"].text in ("keyring", "auto")


def _user_config(folder: Path) -> Json:
    try:
        return Json(tomllib.loads(read_settings_text(folder / "config.toml")))
    except tomllib.TOMLDecodeError:
        return Json()


def _provider(setup: Setup, user: Json, api_key: str | None, url: str | None, wire_api: str) -> dict[str, Any]:
    name = user["model_provider"].text
    if not url and (own := user["model_providers"][name]):
        setup.inherit(own["env_key"].text, *map(str, own["env_http_headers"].mapping.values()))
        # A key that was set for OpenAI is not for this provider.
        if api_key and own["env_key"] and api_key != os.environ.get("OPENAI_API_KEY"):
            setup.env[own["env_key"].text] = api_key
        return {"model_providers": {name: _RETRIES | own.mapping}}
    if not (api_key or url):
        return {}
    # The built-in provider ignores the key's variable, and tries WebSockets first.
    provider = {"name": "upper", "base_url": url or user["openai_base_url"].text or _OPENAI, "wire_api": wire_api}
    if api_key:
        setup.env[_KEY_VARIABLE] = api_key
        provider["env_key"] = _KEY_VARIABLE
    return {"model_provider": _OUR_PROVIDER, "model_providers": {_OUR_PROVIDER: provider | _RETRIES}}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def codex_usage(usage: Json) -> Usage:
    return Usage(
        input_tokens=usage["input_tokens"].count,
        output_tokens=usage["output_tokens"].count,
        cached_tokens=usage["cached_input_tokens"].count,
    )
