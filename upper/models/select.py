"""From a model's name to a Model, and which model is the fixer when none is named."""

import os
import shutil
from dataclasses import dataclass, replace
from functools import cache, partial
from urllib.parse import urlsplit

from upper.models import ollama
from upper.models.agents.codex import configured_model
from upper.models.anthropic_messages import AUTH_TOKEN, MessagesWire
from upper.models.anthropic_names import NEWEST, api_model, api_root
from upper.models.credentials import CREDENTIALS_FILE, Credentials, credentials_for, load_user_settings, variable
from upper.models.emulated_tools import with_emulated_tools
from upper.models.hosted import HostedModel
from upper.models.openai_chat import ChatWire
from upper.models.openai_responses import ResponsesWire
from upper.models.prices import PRICES_VARIABLE, has_price, read_prices
from upper.models.protocol import Model, OnText, Reply, Request
from upper.models.recording import recorded, replayed
from upper.models.wire import Endpoint
from upper.models.wrapper import ModelWrapper
from upper.system.errors import NotSetUp, UpperError
from upper.system.events import Notice, emit

EMBEDDED_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The newest of each maker's middle tier that the price list knows, so that --max-cost binds.
DEFAULT_MODELS = {"anthropic": NEWEST["sonnet"], "openai": "gpt-6.2-sol"}
CLI_PROGRAMS = {"claude-cli": "claude", "codex-cli": "codex"}
STYLE_VARIABLE = "UPPER_FIXER_STYLE"
_FORMS = "anthropic/NAME, openai/NAME, ollama/NAME, claude-cli, codex-cli or local/HUB_ID_OR_FOLDER"


class NoModel(NotSetUp):
    """No model was named and none was found."""


def open_model(name: str, *, base_url: str | None = None, api_key: str | None = None) -> Model:
    """Checks the name and that a key exists. Nothing heavy is imported until the first call."""
    load_user_settings()
    read_prices(os.environ.get(PRICES_VARIABLE, ""))  # A slip in it must show before a call is paid for.
    style = os.environ.get(STYLE_VARIABLE, "").strip()
    if style not in ("", "narrow", "investigate"):
        raise UpperError(f"{STYLE_VARIABLE} must be narrow or investigate, not {style!r}")
    return _Opened(replayed(name) or _provided(name.strip(), base_url, api_key), style)


def choose_fixer(name: str | None) -> str:
    """The named model, once it is known to be usable; else the first that this machine offers."""
    if name:
        open_model(name)
        return name
    if not (found := find_fixer()):
        raise NoModel(
            "no model found. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, install `claude` or `codex`, or name one with "
            f"--fixer or UPPER_FIXER: ollama/NAME, or {EMBEDDED_MODEL}, which is free and runs here, but is small "
            "and downloads 3.4 GB."
        )
    emit(Notice(f"Fixer: {found[0]} ({found[1]}). Name another with --fixer.", once=True))
    return found[0]


def find_fixer() -> tuple[str, str] | None:
    """The default fixer, and why it is that one."""
    for provider, default in DEFAULT_MODELS.items():
        credentials, named = provider_credentials(provider), os.environ.get(variable(provider, "MODEL"))
        if credentials.api_key or (credentials.base_url and named):
            source = credentials.key_source if credentials.api_key else variable(provider, "BASE_URL")
            if named and provider == "anthropic":
                named = api_model(named)
            return f"{provider}/{named or default}", f"found {source}"
    return next(((name, f"found `{cli}`") for name, cli in CLI_PROGRAMS.items() if shutil.which(cli)), None)


def is_priced(name: str) -> bool:
    """Whether the cost of this model's calls will be known."""
    provider, _, model = name.partition("/")
    if provider == "claude-cli" or replayed(name):
        return True  # It reports its own cost.
    if provider == "codex-cli":
        return has_price("openai", model or configured_model())
    return has_price(provider, api_model(model) if provider == "anthropic" else model)


def warm_up(name: str) -> None:
    """Download and load an embedded model now, so that no trial's time limit pays for it."""
    if name.startswith("local/") and not replayed(name):
        from upper.models.embedded import embedded_model

        embedded_model(name).load()


@dataclass(frozen=True)
class _Opened(ModelWrapper):
    style: str

    @property
    def small(self) -> bool:
        return self.style == "narrow" if self.style else self.model.small

    def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        return recorded(self, request, partial(self.model.complete, request, on_text))


def _provided(name: str, base_url: str | None, api_key: str | None) -> Model:
    provider, _, model = name.partition("/")
    if provider in CLI_PROGRAMS:
        return with_emulated_tools(_cli_model(provider, model or None))
    if name == "local":
        raise UpperError(f"name the model after local/, such as {EMBEDDED_MODEL}")
    if not provider or not model:
        guess = "anthropic" if name.startswith("claude-") else "openai" if name.startswith("gpt-") else None
        advice = f"write {guess}/{name}" if guess else f"write {_FORMS}"
        raise UpperError(f"{name!r} does not name a model; {advice}")
    if provider == "local":
        from upper.models.embedded import embedded_model

        return with_emulated_tools(embedded_model(name))
    protocol, credentials = _connection(provider, base_url, api_key)
    _check(name, provider, credentials)
    # A gateway may serve a model under an alias, unless the name comes from a setting made for Claude Code.
    if provider == "anthropic" and (not credentials.base_url or model == os.environ.get("ANTHROPIC_MODEL")):
        model = api_model(model)
    return _hosted(Endpoint(provider, model, credentials), protocol)


def _cli_model(provider: str, model: str | None) -> Model:
    if not shutil.which(CLI_PROGRAMS[provider]):
        raise NotSetUp(f"{provider} needs the `{CLI_PROGRAMS[provider]}` program, which is not on PATH")
    if provider == "claude-cli":
        from upper.models.claude_cli import ClaudeCliModel

        return ClaudeCliModel(model)
    from upper.models.codex_cli import CodexCliModel

    return CodexCliModel(model)


def provider_credentials(provider: str, base_url: str | None = None, api_key: str | None = None) -> Credentials:
    credentials = credentials_for(provider, api_key=api_key, base_url=base_url)
    if provider == "anthropic" and not credentials.api_key and (token := os.environ.get(AUTH_TOKEN, "").strip()):
        return replace(credentials, api_key=token, key_source=AUTH_TOKEN)
    if provider == "ollama" and not credentials.base_url:
        return replace(credentials, base_url=ollama.ollama_url())
    return credentials


def _connection(provider: str, base_url: str | None, api_key: str | None) -> tuple[str, Credentials]:
    """Another maker's server is spoken to as OpenAI's, unless only its Anthropic side is configured."""
    credentials = provider_credentials(provider, base_url, api_key)
    if provider not in DEFAULT_MODELS and not credentials.base_url:
        other = credentials_for(provider, api_key=api_key, protocol="anthropic")
        return ("anthropic", other) if other.base_url else ("openai", credentials)
    anthropic = provider == "anthropic" or api_root(credentials.base_url or "").endswith("/anthropic")
    return "anthropic" if anthropic else "openai", credentials


def _check(name: str, provider: str, credentials: Credentials) -> None:
    url_setting = variable(provider, "BASE_URL")
    if credentials.base_url and not _is_web_address(credentials.base_url):
        raise UpperError(f"the address of {name} must be an http:// or https:// URL; check {url_setting}")
    if not credentials.base_url and provider not in DEFAULT_MODELS:
        raise NotSetUp(
            f"the provider {provider!r} has no address. Set {url_setting} or providers.{provider}.base_url in "
            f"{CREDENTIALS_FILE}, or write {_FORMS}"
        )
    if not credentials.base_url and not credentials.api_key:
        raise NotSetUp(f"{name} needs a key; set {variable(provider, 'API_KEY')}")
    if credentials.api_key and not (credentials.api_key.isascii() and credentials.api_key.isprintable()):
        raise UpperError(f"the key in {credentials.key_source} holds characters that no key has; paste it again")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@cache
def _hosted(endpoint: Endpoint, protocol: str) -> Model:
    url = endpoint.credentials.base_url
    if protocol == "anthropic":
        return HostedModel(endpoint, MessagesWire(endpoint))
    if not url or urlsplit(url).hostname == "api.openai.com":
        return HostedModel(endpoint, ResponsesWire(endpoint))
    if endpoint.provider == "ollama":
        # Ollama ignores the newer name of the length limit rather than refusing it.
        is_small = partial(ollama.is_small, endpoint.model, url)
        return HostedModel(endpoint, ChatWire(endpoint), lacks=["max_completion_tokens"], is_small=is_small)
    return HostedModel(endpoint, ChatWire(endpoint), responses_wire=ResponsesWire(endpoint))
