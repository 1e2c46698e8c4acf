import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.model_server import ModelServer
from upper.models import embedded, ollama
from upper.models.credentials import credentials_for, is_configured, load_user_settings
from upper.models.prices import price
from upper.models.protocol import Message, Request
from upper.models.select import DEFAULT_MODELS, EMBEDDED_MODEL, NoModel, choose_fixer, open_model
from upper.models.usage import Usage
from upper.system.errors import UpperError
from upper.system.events import listening
from upper.system.secrets import redact

STORED = """
    providers:
      acme:
        api_key: stored-key-0001
        base_url: http://127.0.0.1:1/stored
        anthropic: {base_url: "http://127.0.0.1:1/other"}
        openai: {api_key: null}
"""


def test_precedence_of_keys_and_addresses(monkeypatch):
    write_files(Path.home(), {".skill-up/credentials.yaml": STORED})
    assert credentials_for("acme").api_key == "stored-key-0001"
    assert redact("stored-key-0001") != "stored-key-0001"
    assert credentials_for("acme", protocol="anthropic").base_url.endswith("/other")
    assert credentials_for("acme", base_url="suite").base_url == "suite"
    monkeypatch.setenv("ACME_API_KEY", " variable\n")
    monkeypatch.setenv("ACME_BASE_URL", "variable")
    found = credentials_for("acme", base_url="suite")
    assert (found.api_key, found.base_url, found.key_source) == ("variable", "variable", "ACME_API_KEY")
    assert credentials_for("acme", api_key="flag").api_key == "flag"
    assert is_configured("acme") and not is_configured("other")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_fill_only_unset_variables(monkeypatch, encoding, capsys):
    files = {
        ".env": "export A='dotenv'\r\ncafé, not an assignment\r\nB=dotenv\r\n".encode(encoding),
        ".skill-up.yaml": "env: {A: project, C: project}",
        ".config/skill-up/config.yaml": "env: {C: user, D: 0123}",
    }
    write_files(Path.cwd(), files)
    monkeypatch.setenv("B", "shell")
    load_user_settings()
    assert [os.environ[name] for name in "ABCD"] == ["dotenv", "shell", "project", "0123"]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("text", ["providers:\n  acme: {api_key: 'sk-secret\n", "providers: [sk-secret]", "sk-secret"])
def test_a_broken_credentials_file_is_named_and_not_quoted(text):
    write_files(Path.home(), {".skill-up/credentials.yaml": text})
    with pytest.raises(UpperError, match=r"credentials\.yaml") as caught:
        credentials_for("acme")
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "variables", "advice"),
    [
        ("gpt-5.5", {}, "write openai/gpt-5.5"),
        ("openai/", {}, "does not name a model"),
        ("anthropic/m", {}, "set ANTHROPIC_API_KEY"),
        ("my-cloud/m", {"MY_CLOUD_API_KEY": "k"}, "Set MY_CLOUD_BASE_URL"),
        ("openai/m", {"OPENAI_BASE_URL": "localhost:8000"}, "check OPENAI_BASE_URL"),
        ("openai/m", {"OPENAI_API_KEY": "“sk-curly”"}, "paste it again"),
        ("claude-cli", {"PATH": ""}, "not on PATH"),
        ("local/./nowhere", {}, "neither a Hugging Face id"),
        ("ollama/m", {"UPPER_FIXER_STYLE": "wide"}, "narrow or investigate"),
    ],
)
def test_an_unusable_model_says_what_to_change(monkeypatch, name, variables, advice):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(UpperError, match=advice):
        open_model(name)


def test_a_missing_extra_is_installed_from_where_upper_came_from(monkeypatch):
    monkeypatch.setattr(embedded, "has_runtime", lambda: False)
    with pytest.raises(UpperError, match=r"install .*(/.*\[local\]|\[local\] @ )"):
        open_model(EMBEDDED_MODEL)


def test_the_fixer_is_the_first_that_is_found(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoModel, match=EMBEDDED_MODEL):
        choose_fixer(None)
    notices = []
    with listening(notices.append):
        for program in ("codex", "claude"):
            write_files(tmp_path, {program: "#!/bin/sh\n"})
            assert choose_fixer(None) == f"{program}-cli"
        for provider in ("openai", "anthropic"):
            monkeypatch.setenv(f"{provider.upper()}_API_KEY", "key")
            assert choose_fixer(None) == f"{provider}/{DEFAULT_MODELS[provider]}"
    assert "ANTHROPIC_API_KEY" in notices[-1].text
    assert choose_fixer("ollama/m") == "ollama/m"


@pytest.mark.parametrize(("protocol", "path"), [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages")])
def test_another_provider_gets_its_own_key_and_no_other(monkeypatch, protocol, path):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-acme")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-for-acme")
    with ModelServer() as server:
        stored = f"providers: {{acme: {{{protocol}: {{base_url: '{server.url}', api_key: acme-key}}}}}}"
        write_files(Path.home(), {".skill-up/credentials.yaml": stored})
        server.script("Hi")
        open_model("acme/team/m").complete(Request("", [Message(role="user", content="Hi \udcff")]))
    [seen] = server.requests
    assert (seen.path, seen.model) == (path, "team/m")
    assert "acme-key" in str(seen.headers) and "not-for-acme" not in str(seen.headers)


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("smollm2:1.7b", True),
        ("smollm2:135m", True),
        ("gemma3n:e4b", True),
        ("qwen3:30b-a3b", False),
        ("m:8x3b", False),
    ],
)
def test_small_ollama_models_and_the_override(monkeypatch, name, small):
    assert open_model(f"ollama/{name}").small is small
    monkeypatch.setenv("UPPER_FIXER_STYLE", "investigate" if small else "narrow")
    assert open_model(f"ollama/{name}").small is not small


@pytest.mark.parametrize(
    ("host", "url"),
    [("0.0.0.0", "http://127.0.0.1:11434/v1"), (":80", "http://127.0.0.1:80/v1"), ("https://a/", "https://a/v1")],
)
def test_spellings_of_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama.ollama_url() == url


def test_prices():
    usage = Usage(input_tokens=1000, output_tokens=100)
    cached = usage.model_copy(update={"cached_tokens": 900})
    for provider, model in DEFAULT_MODELS.items():
        assert 0 < price(provider, model, cached) < price(provider, model, usage)
    assert (price("openai", "unheard-of", usage), price("acme", "m", usage)) == (None, None)
    assert price("ollama", "m", usage) == price("local", "m", usage) == 0


def test_opening_a_model_imports_no_sdk(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    code = "import sys, upper.models.select as s; s.open_model('openai/m'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"openai", "anthropic", "genai_prices", "jinja2"} & set(loaded)
