"""Start Claude Code with its user's login, and without their skills, hooks and memory."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upper.models.agents.events import Json
from upper.models.agents.setup import KEYCHAINS, Setup, outside_host, read_settings
from upper.models.anthropic_names import api_root, is_foundry_key
from upper.models.usage import Usage
from upper.system.files import user_folder, write_json
from upper.system.secrets import is_secret_name, remember_secret

LOGIN_HINT = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY"
LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
_TOKENS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_LOGIN_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model")
_CONNECTION = re.compile(
    r"(?:ANTHROPIC|AWS|GOOGLE|VERTEX|CLOUD_ML|CLAUDE_CODE_(?:USE|SKIP|OAUTH|CLIENT))_\w+|(?i:https?|no)_(?i:proxy)"
    r"|NODE_EXTRA_CA_CERTS|API_TIMEOUT_MS|DISABLE_(?:TELEMETRY|ERROR_REPORTING)|\w+_NONESSENTIAL_TRAFFIC"
)
# Its own ten retries take three minutes.
_RETRIES = "4"


def claude_setup(
    env: Mapping[str, str],
    folder: Path,
    api_key: str | None = None,
    url: str | None = None,
    more: Mapping[str, Any] | None = None,
) -> Setup:
    """`more` are further keys of settings.json."""
    theirs = user_folder("CLAUDE_CONFIG_DIR", ".claude")
    settings = read_settings(theirs / "settings.json")
    setup = Setup(outside_host(env))
    setup.inherit(r"ANTHROPIC_\w+", "CLAUDE_CODE_OAUTH_TOKEN")
    carried = {"autoMemoryEnabled": False, **settings.only("model"), **(more or {})}
    # With only the key of the environment, the user's settings may still say where to send it.
    if api_key and (url or api_key != setup.env.get("ANTHROPIC_API_KEY")):
        _use_key(setup.env, api_key, url)
    else:
        carried |= settings.only(*_LOGIN_SETTINGS)
        _use_login(setup, settings["env"], theirs, folder)
    if url:
        setup.env["ANTHROPIC_BASE_URL"] = api_root(url)
    setup.env |= {"CLAUDE_CONFIG_DIR": str(folder), "DISABLE_AUTOUPDATER": "1"}
    setup.env.setdefault("CLAUDE_CODE_MAX_RETRIES", _RETRIES)
    write_json(folder / "trial-settings.json", carried)
    setup.arguments += ["--settings", str(folder / "trial-settings.json"), "--strict-mcp-config"]
    return setup


def _use_key(env: dict[str, str], api_key: str, url: str | None) -> None:
    if env.get("ANTHROPIC_API_KEY") == api_key:
        return
    for name in _TOKENS:
        env.pop(name, None)
    env["ANTHROPIC_API_KEY"] = api_key
    if url and not is_foundry_key(api_key, url):
        # Gateways differ in which of the two headers they read.
        env["ANTHROPIC_AUTH_TOKEN"] = api_key


def _use_login(setup: Setup, variables: Json, theirs: Path, folder: Path) -> None:
    for name, value in variables.mapping.items():
        if _CONNECTION.fullmatch(name):
            setup.env.setdefault(name, str(value))
            remember_secret(str(value) if is_secret_name(name) else None)
    if setup.env.get("CLAUDE_CODE_USE_BEDROCK"):
        setup.inherit(r"AWS_\w+")
        setup.share(".aws")
    if setup.env.get("CLAUDE_CODE_USE_VERTEX"):
        setup.inherit(r"GOOGLE_\w+")
        setup.share(".config/gcloud")
    # Keeps the stored login, and the lock around its refresh, where they are. Empty means the default place.
    login = theirs / ".credentials.json"
    on_disk = login.is_file() and sys.platform != "darwin"
    setup.env.setdefault(LOGIN_FOLDER, os.environ.get("CLAUDE_CONFIG_DIR") or (str(theirs) if on_disk else ""))
    setup.lend(login, folder / login.name)
    setup.share(KEYCHAINS)
    state = read_settings((theirs if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json")
    if account := state.only("oauthAccount", "primaryApiKey"):
        remember_secret(state["primaryApiKey"].text)
        write_json(folder / ".claude.json", account)


def is_refused_login(event: Json) -> bool:
    """The first 401 may only mean that a token is due for its refresh."""
    return event["subtype"].text == "api_retry" and event["error_status"].count == 401 and event["attempt"].count > 1


def claude_usage(usage: Json, cost: float | None) -> Usage:
    cached = usage["cache_read_input_tokens"].count
    return Usage(
        input_tokens=usage["input_tokens"].count + usage["cache_creation_input_tokens"].count + cached,
        output_tokens=usage["output_tokens"].count,
        cached_tokens=cached,
        cost_usd=cost,
    )
