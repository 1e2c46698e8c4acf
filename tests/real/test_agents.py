"""Each real agent, through `upper run`, against the scripted model."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.jobs import make_job
from tests.support.model_server import API_KEY, call, status
from tests.support.skills import says, write_skill
from upper.engines.mock_mcp import MockServer
from upper.engines.registry import open_engine
from upper.results.read import read_run
from upper.suite.model import EngineConfig, MockTool

pytestmark = pytest.mark.real
WRITE = "echo made > made.txt"


@dataclass
class Agent:
    name: str
    provider: str
    model: str
    load: object
    shell: object
    mcp: object = None


AGENTS = [
    Agent("claude_code", "anthropic", "claude-sonnet-4-6", call("Skill", skill="greet"), call("Bash", command=WRITE)),
    Agent(
        "codex",
        "openai",
        "gpt-5.5",
        call("exec_command", cmd="cat .codex/skills/greet/SKILL.md"),
        call("exec_command", cmd=WRITE),
    ),
    Agent(
        "qwen_code",
        "openai",
        "gpt-5.5",
        call("skill", skill="greet"),
        call("run_shell_command", command=WRITE),
        call("tool_call", name="mcp__desk__book", arguments={"day": "Monday"}),
    ),
    Agent(
        "opencode",
        "openai",
        "gpt-5.5",
        call("skill", name="greet"),
        call("bash", command=WRITE, description="Write a file"),
        call("desk_book", day="Monday"),
    ),
]
each_agent = pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)


@pytest.fixture
def remote_server():
    """A real MCP server over HTTP, with the Authorization header of each request for its tools."""
    tools = MockServer({"name": "remote", "root": None, "tools": [MockTool(name="ping").model_dump()]})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            if b"tools/list" in request:
                self.server.authorizations.add(self.headers["Authorization"])
            body = json.dumps(reply).encode() if (reply := tools.reply(request)) else b""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.send_error(405)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.authorizations = f"http://127.0.0.1:{server.server_port}/mcp", set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def skill_for(agent, folder, case, **suite):
    engine = {"name": agent.name, "model": {"provider": agent.provider, "name": agent.model}}
    return write_skill(
        folder / "greet",
        body="Always say ahoy.",
        cases={"only": case},
        suite={"engine": engine, **suite},
        files={
            "evals/desk.yaml": "tool_responses:\n  book: 'Desk 7 on {{params.day}}'\n",
            "evals/remote.yaml": "headers:\n  Authorization: Bearer ${REMOTE_TOKEN}\n",
        },
    )


def only_trial(outcome):
    (trial,) = read_run(Path(outcome.json["results"][0])).trials
    return trial


def crowd_the_home():
    """The user's own copy of the skill, another skill, and instructions, wherever any agent looks."""
    files = {}
    for folder in (".claude", ".agents", ".codex", ".qwen", ".opencode", ".config/opencode"):
        files |= {f"{folder}/{name}.md": "LEAKED instructions" for name in ("CLAUDE", "AGENTS", "QWEN")}
        for name in ("greet", "other"):
            files[f"{folder}/skills/{name}/SKILL.md"] = f"---\nname: {name}\ndescription: LEAKED\n---\nLEAKED\n"
    write_files(Path.home(), files)


def home_files():
    files = (path for path in Path.home().rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path: path.read_bytes() for path in files}


@each_agent
def test_a_skill_a_tool_an_mcp_call_and_two_turns(agent, real_agents, remote_server, upper, tmp_path, monkeypatch):
    case = {
        "input": {"turns": [{"role": "user", "content": "Greet me."}, {"role": "user", "content": "Book a desk."}]},
        "expect": {"must_contain": ["Booked"], "files_exist": ["made.txt"]},
        "judge": {
            "type": "rule_based",
            "success": [
                {"turn_response_contains": {"turn": 1, "contains_all": ["Ahoy"]}},
                {"tool_called_in_turn": {"turn": 1, "name": agent.shell.name}},
                {"tool_not_called_in_turn": {"turn": 1, "name": "mcp__desk__book"}},
                {"tool_called_in_turn": {"turn": 2, "name": "mcp__desk__book", "args": {"day": "Monday"}}},
            ],
        },
    }
    servers = [
        {"name": "desk", "mode": "mocked", "config_ref": "evals/desk.yaml"},
        {"name": "remote", "mode": "real", "endpoint": remote_server.url, "config_ref": "evals/remote.yaml"},
    ]
    monkeypatch.setenv("REMOTE_TOKEN", "remote-token")
    skill = skill_for(agent, tmp_path, case, mcp={"servers": servers})
    real_agents.script(agent.load, agent.shell, "Ahoy!", agent.mcp or call("mcp__desk__book", day="Monday"), "Booked.")
    real_agents.cached_tokens = 100
    for name in ("CLAUDECODE", "CLAUDE_CODE_SIMPLE", "CODEX_THREAD_ID", "QWEN_CODE_SAFE_MODE", "OPENCODE"):
        monkeypatch.setenv(name, "1")
    crowd_the_home()
    before = home_files()

    outcome = upper("run", skill, "--json")

    trial, requests = only_trial(outcome), real_agents.requests
    assert (outcome.code, trial.error, trial.failed_checks) == (0, "", [])
    assert trial.skill_loaded is True
    assert "Greets people" in json.dumps(requests[0].body)
    assert "Always say ahoy" not in requests[0].text
    for remembered in ("Always say ahoy", "Ahoy!", "Desk 7 on Monday"):
        assert remembered in requests[-1].text
    assert trial.usage.input_tokens == sum(len(seen.text) // 4 + 101 for seen in requests)
    assert trial.usage.cached_tokens == 500
    assert 0 < trial.usage.cost_usd < trial.usage.tokens * 6e-6
    assert remote_server.authorizations == {"Bearer remote-token"}
    assert "LEAKED" not in json.dumps([seen.body for seen in requests])
    assert home_files() == before


@each_agent
def test_a_refused_key_ends_the_trial_without_the_agents_retries(agent, real_agents, upper, tmp_path):
    real_agents.respond = lambda seen: status(401, f"{API_KEY} is not known here", retry_after=None)

    outcome = upper("run", skill_for(agent, tmp_path, says("ahoy")), "--json")

    trial = only_trial(outcome)
    assert (outcome.code, trial.status, trial.fault, trial.response) == (1, "ERROR", "auth", "")
    assert len(real_agents.requests) <= 3
    assert API_KEY not in trial.model_dump_json()


@pytest.mark.parametrize("agent", AGENTS[:2], ids=lambda agent: agent.name)
def test_a_lasting_rate_limit_is_named(agent, real_agents, tmp_path):
    """Not through `upper run`, which would wait for the limit to pass."""
    real_agents.respond = lambda seen: status(429)
    answer = open_engine(make_job(tmp_path, EngineConfig(name=agent.name))).send(["Hi."], 120)
    assert answer.fault == "rate_limit"


@each_agent
def test_the_sandbox_keeps_writes_in_the_workspace(agent, real_agents, upper, tmp_path):
    outside = tmp_path / "outside.txt"
    arguments = json.loads(agent.shell.arguments.replace(WRITE, f"{WRITE}; touch {outside}"))
    real_agents.script(call(agent.shell.name, **arguments), "Done.")
    case = {"input": {"prompt": "Write."}, "expect": {"files_exist": ["made.txt"]}}

    trial = only_trial(upper("run", skill_for(agent, tmp_path, case), "--sandbox", "--json"))

    assert (trial.error, trial.status, trial.skill_loaded) == ("", "PASS", False)
    assert not outside.exists()
