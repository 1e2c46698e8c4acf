"""A case's stub shadows an installed program in the shell of each real agent."""

import pytest

from tests.support.model_server import call
from tests.support.skills import write_skill
from upper.author.stubs import Stub, StubAnswer, marker, stub_files

pytestmark = pytest.mark.real
COMMAND = "uname -s"
SHELLS = {
    "claude_code": call("Bash", command=COMMAND),
    "codex": call("exec_command", cmd=COMMAND),
    "qwen_code": call("run_shell_command", command=COMMAND),
    "opencode": call("bash", command=COMMAND, description="Name the system"),
}


@pytest.mark.parametrize("engine", SHELLS)
def test_the_stub_answers(upper, real_agents, tmp_path, engine):
    files = stub_files([Stub(command="uname", answers=[StubAnswer(output="from-the-stub")])], [COMMAND], [])
    expect = {"files_exist": [marker(COMMAND)], "must_contain": ["from-the-stub"]}
    case = {"input": {"prompt": "Which system is this?"}, "context": {"files": files}, "expect": expect}
    provider, model = ("anthropic", "claude-sonnet-4-6") if engine == "claude_code" else ("openai", "gpt-5.5")
    suite = {"engine": {"name": engine, "model": {"provider": provider, "name": model}}}
    real_agents.script(SHELLS[engine])
    real_agents.respond = lambda seen: "from-the-stub" if "from-the-stub" in seen.text else "the real one"
    assert (
        upper("run", write_skill(tmp_path / "greet", cases={"only": case}, suite=suite), "--json").json["passed"] == 1
    )
