import os
from pathlib import Path

import pytest

from tests.support.model_server import API_KEY

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
QUIET = {
    "DO_NOT_TRACK": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "QWEN_USAGE_STATISTICS_ENABLED": "false",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
}


@pytest.fixture
def real_agents(model_server, monkeypatch):
    """The pinned agents and `skills` on PATH, pointed at the scripted model, which this gives."""
    if not (TOOLS / "installed").exists():
        pytest.fail("the agent CLIs are not installed; run tests/real/install.sh")
    variables = {
        **QUIET,
        "PATH": f"{TOOLS / 'node_modules/.bin'}{os.pathsep}{os.environ['PATH']}",
        "ANTHROPIC_BASE_URL": model_server.origin,
        "ANTHROPIC_API_KEY": API_KEY,
        # The scripted server refuses to tunnel, so whatever an agent would send elsewhere ends there.
        "HTTPS_PROXY": model_server.origin,
        "NO_PROXY": "127.0.0.1,localhost",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return model_server
