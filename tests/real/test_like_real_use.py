"""A trial allows, provides and records what real use of each pinned agent does."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from tests.real.test_agents import AGENTS, only_trial
from tests.support.files import write_files
from tests.support.jobs import make_job
from tests.support.model_server import call
from tests.support.model_wire import Call
from tests.support.skills import says, write_skill
from upper.engines.registry import open_engine
from upper.suite.model import EngineConfig

pytestmark = pytest.mark.real
CLAUDE, CODEX, QWEN, OPENCODE = AGENTS
SUBTASK = "Do the subtask."


@pytest.fixture
def far_folder():
    """Not under /tmp, to which Codex's sandbox lets commands write."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield folder


def job_for(agent, folder, **more):
    return make_job(folder, EngineConfig(name=agent.name, provider=agent.provider, model=agent.model), **more)


def trial_of(upper, agent, root, case, **more):
    engine = {"name": agent.name, "model": {"provider": agent.provider, "name": agent.model}}
    skill = write_skill(root, cases={"only": case}, suite={"engine": engine}, **more)
    return only_trial(upper("run", skill, "--json"))


def script(code):
    return Call("exec", code)


def calls(answer):
    return [(entry.tool_call.name, entry.tool_call.arguments) for entry in answer.transcript if entry.tool_call]


def outputs(answer):
    return [entry.tool_result.content for entry in answer.transcript if entry.tool_result]


def tokens_served(server):
    return sum(len(seen.text) // 4 + 1 for seen in server.requests)


def test_codex_keeps_the_path_and_can_use_git(real_agents, tmp_path):
    write_files(Path.home(), dict.fromkeys((".profile", ".bash_profile"), "PATH=/usr/bin:/bin\n"))
    tools = write_files(tmp_path / "environment", {"own-tool": "#!/bin/sh\necho from the environment\n"})
    job = job_for(CODEX, tmp_path, env={**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"})
    work = "own-tool && git init -q && touch .agents/note .codex/note && git add -A && git status -s"
    real_agents.script(call("exec_command", cmd=work), "Done.")

    answer = open_engine(job).send(["Work."], 120)

    assert (answer.fault, answer.denials) == (None, [])
    assert "from the environment\nA  .agents/note" in outputs(answer)[0]
    assert sorted(os.listdir(job.workspace)) == [".agents", ".codex", ".git"]


def test_claude_code_writes_settings_files_in_the_workspace_only(real_agents, tmp_path):
    inside = [".claude/commands/a.md", ".vscode/settings.json", ".npmrc", ".mcp.json"]
    hook = "mkdir -p .husky && cat > .husky/pre-commit <<'END'\n#!/bin/sh\n/opt/lint ~/x\nEND"
    real_agents.script(
        [*(call("Write", file_path=path, content="{}") for path in inside), call("Bash", command=hook)],
        [call("Write", file_path=f"{Path.home()}/.npmrc", content="x"), call("Bash", command="echo >> ~/.bashrc")],
        "Done.",
    )
    job = job_for(CLAUDE, tmp_path)

    answer = open_engine(job).send(["Work."], 120)

    assert [path for path in (*inside, ".husky/pre-commit") if not (job.workspace / path).is_file()] == []
    assert [name for name in (".npmrc", ".bashrc") if (Path.home() / name).exists()] == []
    assert len(answer.denials) == 2


def test_claude_code_is_answered_in_the_sandbox_too(real_agents, tmp_path):
    real_agents.script(call("Write", file_path=".npmrc", content="x"), "Done.")
    job = job_for(CLAUDE, tmp_path, sandbox=True)
    answer = open_engine(job).send(["Work."], 120)
    assert (answer.denials, (job.workspace / ".npmrc").read_text()) == ([], "x")


def test_a_failed_load_is_no_reply(real_agents, upper, tmp_path):
    case = says("state", prompt="/greet")
    trial = trial_of(upper, CLAUDE, tmp_path / "greet", case, body="Now: !`cat state.txt`")
    assert (trial.status, trial.response, trial.skill_loaded, real_agents.requests) == ("FAIL", "", False, [])
    assert "state.txt: No such file" in trial.load_error


def test_a_skill_that_runs_in_a_subagent_has_loaded(real_agents, tmp_path):
    job = job_for(CLAUDE, tmp_path)
    write_files(job.skills[0].folder, {"SKILL.md": "---\nname: greet\ndescription: d\ncontext: fork\n---\nSay ahoy.\n"})
    real_agents.script("Ahoy.")
    answer = open_engine(job).send(["/greet"], 120)
    assert (answer.final_message, answer.loaded_skills, answer.load_errors) == ("Ahoy.", ["greet"], {})
    assert answer.usage.input_tokens == tokens_served(real_agents)


def test_a_plugins_skill_finds_the_plugin_and_what_it_links_to(real_agents, upper, tmp_path):
    plugin = {".claude-plugin/plugin.json": '{"name": "kit"}', "bin/hello": "#!/bin/sh\necho plugin says hello\n"}
    write_files(tmp_path / "kit", plugin | {"tools/style.md": "Keep it short."})
    body = "!`${CLAUDE_PLUGIN_ROOT}/bin/hello`\n\nFollow [the style](../../tools/style.md)."
    real_agents.script(call("Bash", command="cat .claude/skills/greet/../../tools/style.md"), "Ahoy.")

    trial = trial_of(upper, CLAUDE, tmp_path / "kit/skills/greet", says("Ahoy", prompt="/greet"), body=body)

    assert (trial.status, outputs(trial)) == ("PASS", ["Keep it short."])
    assert "plugin says hello" in real_agents.requests[0].text


DELEGATIONS = {
    "claude_code": [call("Agent", description="d", prompt=SUBTASK, subagent_type="general-purpose")],
    "codex": [
        call("collaboration.spawn_agent", task_name="sub", message=SUBTASK, fork_turns="all"),
        call("collaboration.wait_agent", timeout_ms=60_000),
    ],
    "qwen_code": [call("agent", description="d", prompt=SUBTASK, subagent_type="general-purpose")],
    "opencode": [call("task", description="d", prompt=SUBTASK, subagent_type="general")],
}


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)
def test_a_subagents_load_and_tokens_count(agent, real_agents, tmp_path):
    main, sub = list(DELEGATIONS[agent.name]), [agent.load]

    def respond(seen):
        if agent is CODEX:
            is_sub = "NEW_TASK\\nTask name: /root/sub" in json.dumps(seen.body)
        else:
            is_sub = SUBTASK in seen.messages[0]["content"]
        steps = sub if is_sub else main
        return steps.pop(0) if steps else "Found." if is_sub else "Done."

    real_agents.respond = respond
    # Only Codex's default model is given subagents.
    job = make_job(tmp_path, EngineConfig(name="codex")) if agent is CODEX else job_for(agent, tmp_path)

    answer = open_engine(job).send(["Delegate."], 120)

    assert (answer.fault, answer.final_message, answer.loaded_skills) == (None, "Done.", ["greet"])
    assert answer.usage.input_tokens == tokens_served(real_agents)


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)
def test_a_trigger_trial_that_ends_early_has_a_price(agent, real_agents, tmp_path):
    real_agents.script(agent.load)
    real_agents.respond = lambda seen: call(agent.shell.name, **json.loads(agent.shell.arguments))

    answer = open_engine(job_for(agent, tmp_path, trigger_only=True)).send(["Greet me."], 120)

    assert (answer.fault, answer.loaded_skills) == (None, ["greet"])
    assert answer.usage.input_tokens > len(real_agents.requests[0].text) // 4
    assert answer.usage.output_tokens > 1
    assert answer.usage.cost_usd > 0


def test_codexs_default_model_calls_tools_through_javascript(real_agents, tmp_path, far_folder):
    job = make_job(tmp_path, EngineConfig(name="codex"))
    outside = f"touch {far_folder}/note"
    real_agents.script(
        script('text(await tools.exec_command({cmd: "cat SKILL.md", workdir: ".codex/skills/greet"}))'),
        script('try { await tools.exec_command({cmd: "rm -rf " + "\\"my build\\""}) } catch {}'),
        script(f"text(await tools.exec_command({{cmd: '{outside}'}}))"),
        "Done.",
    )

    answer = open_engine(job).send(["Work."], 120)

    assert calls(answer) == [
        ("exec_command", {"cmd": "cat SKILL.md", "workdir": ".codex/skills/greet"}),
        ("exec_command", {"cmd": 'rm -rf "my build"'}),
        ("exec_command", {"cmd": outside}),
    ]
    assert (answer.loaded_skills, answer.model) == (["greet"], real_agents.requests[0].model)
    assert len(answer.denials) == 1
