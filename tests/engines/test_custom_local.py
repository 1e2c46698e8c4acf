import json
import os
import sys

import pytest

from tests.support.jobs import make_job
from upper.engines.registry import check_engine, open_engine
from upper.suite.model import CustomEngine, EngineConfig, LocalTransport
from upper.system.errors import UpperError
from upper.system.events import listening
from upper.system.sandbox import bubblewrap
from upper.system.secrets import masking_scope, redact

REFUSED = {"role": "error", "content": "401"}
SAID = {"role": "assistant", "content": "Hi"}


def shell(script, *args, local=None, model=None, **custom):
    transport = LocalTransport(**{"command": "sh", "args": ["-c", script, "sh", *args], **(local or {})})
    return EngineConfig(name="mine", **(model or {}), custom=CustomEngine(transport="local", local=transport, **custom))


def gives(result, **custom):
    return shell('printf %s "$1"', result if isinstance(result, str) else json.dumps(result), **custom)


def answer_of(config, folder, messages=("Hi.",), timeout=20, **job):
    return open_engine(make_job(folder, config, **job)).send(messages, timeout)


def test_the_input_file_describes_the_case(tmp_path):
    config = shell(
        'cat "$1"', "${input_file}", response_format="text", timeout_seconds=9, model={"provider": "p", "model": "m"}
    )
    answer = answer_of(config, tmp_path, ["一", "two"], case_id="c1", max_turns=3)
    assert json.loads(answer.final_message) == {
        "case_id": "c1",
        "variant": "with_skill",
        "workspace": str(tmp_path / "work"),
        "model": "p/m",
        "messages": [{"role": "user", "content": "一"}, {"role": "user", "content": "two"}],
        "max_turns": 3,
        "timeout_seconds": 9,
    }
    assert answer.loaded_skills is None


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("${prompt}", "$(date) ${HOME} 'x'"),
        ("${messages_json}", """[{"role": "user", "content": "$(date) ${HOME} 'x'"}]"""),
        ("${kwargs.style}/${variant}", "from-env/with_skill"),
        ("${UNSET:-plain words}", "plain words"),
        ("${EMPTY:-fallback}", "fallback"),
        ("[${model}]", "[]"),
        ("${#not-a-name} $STYLE", "${#not-a-name} $STYLE"),
    ],
)
def test_templates_are_expanded_once(template, value, tmp_path, monkeypatch):
    monkeypatch.setenv("STYLE", "from-env")
    monkeypatch.setenv("EMPTY", "")
    config = gives(template, response_format="text", kwargs={"style": "${STYLE}"})
    assert answer_of(config, tmp_path, ["$(date) ${HOME} 'x'"]).final_message == value


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (shell("", "${api_key}"), "may not use ${api_key}"),
        (shell("", "${GITHUB_TOKEN:-none}"), "may not use ${GITHUB_TOKEN}"),
        (shell("", "${session_input}"), "may not use"),
        (shell("", "${kwargs.k}", kwargs={"k": "${api_key}"}), "may not use ${kwargs.k}"),
        (shell("", kwargs={"k": "${kwargs.k}"}), "may not refer to kwargs"),
        (shell("", "${UNSET}"), "local.args needs ${UNSET}"),
        (shell("", env={"A": "${UNSET?ask the team}"}), "ask the team"),
        (shell("", model={"model": "${UNSET}"}), "engine.model.name needs"),
        (shell("", local={"input_file": "../in.json"}), "inside the workspace"),
        (shell("", local={"output_file": "${output_file}"}), "may not use"),
        (shell("", local={"cwd": "/"}), "inside the workspace"),
        (shell("", local={"command": "python agent.py"}), "one word"),
        (shell("", local={"command": __file__}), "chmod +x"),
        (shell("", conversation_mode="stateful", response_format="text"), "needs response_format"),
    ],
)
def test_bad_settings_are_refused_before_any_trial(config, message):
    with pytest.raises(UpperError) as raised:
        check_engine(config)
    assert message in str(raised.value)


def test_a_program_of_the_workspace_is_looked_for_only_in_the_trial(tmp_path):
    config = shell("", local={"command": "${workspace}/agent"})
    check_engine(config)
    assert answer_of(config, tmp_path).fault == "missing"


@pytest.mark.parametrize(
    ("config", "fault", "message"),
    [
        (gives("Hello"), "crash", "response_format to text"),
        (gives(""), "crash", "gave nothing"),
        (gives([]), "crash", "not valid"),
        (gives({"final_message": "Hi"}), "crash", "exit_code: field required"),
        (gives({"exit_code": 3, "stderr": "no disk"}), "crash", "code 3: no disk"),
        (shell("""echo '{"exit_code": 0}'; echo oops >&2; exit 4"""), "crash", "code 4: oops"),
        (gives({"exit_code": 0, "transcript": [REFUSED]}), "crash", "reported an error: 401"),
        (gives({"exit_code": 0, "transcript": [SAID, REFUSED]}), "crash", "reported an error: 401"),
        (gives({"exit_code": 0, "final_message": "401", "transcript": [REFUSED]}), "crash", "401"),
        (gives({"exit_code": 0, "final_message": "Hi", "error": "no quota"}), "crash", "no quota"),
        (gives({"exit_code": 0, "error": {"code": 429}}), "crash", "429"),
        (shell("sleep 30"), "timeout", "timed out"),
    ],
)
def test_failures_are_faults(config, fault, message, tmp_path):
    answer = answer_of(config, tmp_path, timeout=0.05 if fault == "timeout" else 20)
    assert answer.fault == fault
    assert message in answer.error


@pytest.mark.parametrize(
    "result",
    [
        {"transcript": [REFUSED, SAID]},
        {"transcript": [REFUSED], "final_message": "Hi"},
        *({"final_message": "Hi", "error": nothing} for nothing in (None, "", False, {})),
    ],
)
def test_an_error_that_is_empty_or_followed_by_a_reply_is_no_fault(result, tmp_path):
    answer = answer_of(gives({"exit_code": 0, **result}), tmp_path)
    assert (answer.fault, answer.final_message) == (None, "Hi")


def test_a_transcript_gives_the_reply_the_tools_and_the_load(tmp_path):
    transcript = [
        {"role": "system", "content": "Be good."},
        {"role": "tool_call", "tool_call": {"id": 1, "name": "read", "arguments": {"path": "./SKILL.md"}}},
        {"role": "tool_result", "tool_result": {"call_id": 1, "content": {"lines": 5}, "status": None}},
        {"role": "assistant", "content": "Ahoy."},
    ]
    result = {"exit_code": 0, "final_message": "old", "transcript": transcript, "input_tokens": 7, "artifacts": None}
    answer = answer_of(gives(result), tmp_path)
    assert [entry.role for entry in answer.transcript] == ["user", "tool_call", "tool_result", "assistant"]
    assert (answer.final_message, answer.loaded_skills) == ("Ahoy.", ["greet"])
    assert (answer.usage.input_tokens, answer.usage.cost_usd) == (7, None)


def test_a_stateful_engine_gets_its_session_and_never_an_old_output_file(tmp_path):
    script = """grep -q session_id "$1" && { echo '{"exit_code": 0, "final_message": "second"}'; exit; }
        echo noise; echo '{"exit_code": 0, "session_id": "s1", "final_message": "first"}' > "$2" """
    config = shell(
        script, "${input_file}", "${output_file}", local={"output_file": "out/r.json"}, conversation_mode="stateful"
    )
    engine = open_engine(make_job(tmp_path, config))
    assert [engine.send([text], 20).final_message for text in "ab"] == ["first", "second"]
    assert "must return a session_id" in engine.send(["c"], 20).error


def test_the_key_reaches_the_engine_and_is_masked_with_its_other_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "acme-0123456789")
    env = {"K": "${api_key}", "OTHER": "a-long-value"}
    config = shell(
        'echo "$K $OTHER" | tee seen.txt; echo $K >&2', env=env, response_format="text", model={"provider": "acme"}
    )
    with masking_scope():
        answer = answer_of(config, tmp_path, env={"PATH": os.environ["PATH"]})
        assert (redact(answer.final_message), redact(answer.stderr)) == ("[redacted] [redacted]", "[redacted]\n")
    assert (tmp_path / "work/seen.txt").read_text() == "acme-0123456789 a-long-value\n"


def test_artifacts_are_kept_unless_they_leave_the_workspace(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    files = [
        {"name": "a.txt", "content": "A"},
        {"name": "b/b.bin", "content_base64": "AAE="},
        {"name": "../up.txt", "content": "x"},
        {"name": "stolen", "path": "../outside.txt"},
        {"name": "by-url", "url": outside.as_uri()},
        {"name": "both", "content": "x", "path": "SKILL.md"},
    ]
    artifacts = {"files": files, "logs": "L", "generated_files": ["SKILL.md"], "workspace_diff": "+x"}
    with listening((warnings := []).append):
        answer = answer_of(gives({"exit_code": 0, "artifacts": artifacts}), tmp_path)
    assert sorted(answer.files) == ["SKILL.md", "a.txt", "b/b.bin", "logs.txt"]
    assert (answer.files["b/b.bin"], answer.workspace_diff, answer.fault, len(warnings)) == (b"\0\1", "+x", None, 4)


def test_the_sandbox_shows_the_engines_script_and_hides_the_rest(tmp_path):
    if not bubblewrap():
        pytest.skip("no bubblewrap")
    (suite := tmp_path / "evals").mkdir()
    (suite / "answers.txt").write_text("42")
    (suite / "agent.py").write_text("import os; print(os.listdir(os.path.dirname(__file__)))")
    config = shell(
        "", local={"command": sys.executable, "args": ["-S", str(suite / "agent.py")]}, response_format="text"
    )
    assert answer_of(config, tmp_path, sandbox=True, hidden=[suite]).final_message == "['agent.py']"
