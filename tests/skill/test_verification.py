import json

import pytest

from tests.support.files import write_files

SKILL = """
    ---
    name: check
    description: Checks. Use to check.
    input:
      base_url: {type: string, required: true}
      retryCount: {type: integer, default: 2}
      strict: {type: boolean}
      password: {type: string, default: "${APP_PASS}"}
      pin: {secret: true, env: APP_PIN}
    output:
      status: {type: string}
      seen: {type: array, required: true}
    ---
"""
ECHO = """
    import json, os, sys
    print("args", *sys.argv[1:], file=sys.stderr)
    print("a stray line")
    print(json.dumps({"seen": sys.argv[1:], "pin": os.environ.get("APP_PIN"), "status": "passed"}, indent=0))
"""


@pytest.fixture
def verify(upper, tmp_path):
    def run(*arguments, script=ECHO, files=None):
        root = write_files(tmp_path / "check", {"SKILL.md": SKILL, "scripts/verify_it.py": script, **(files or {})})
        return upper("verify", root, "--json", *arguments)

    return run


def test_inputs_become_flags_and_are_never_run(verify, tmp_path):
    done = verify("--input", "base-url=$(touch x); a=b", "--input", "strict=Yes")
    assert done.code == 0
    assert done.json["seen"] == ["--base-url", "$(touch x); a=b", "--retry-count", "2", "--strict", "true"]
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize("variable", ["PASSWORD", "APP_PASS"])
def test_secrets_come_from_the_environment_and_are_masked(verify, monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    monkeypatch.setenv("APP_PIN", "4711")
    done = verify("--input", "base_url=u")
    assert (done.json["seen"][-2:], done.json["pin"]) == (["--password", "[redacted]"], "[redacted]")
    assert "--password [redacted]" in done.err
    assert "hunter2" not in done.out + done.err


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "--input base_url=VALUE"),
        (["base_url="], "missing input"),
        (["base_uri=u"], "did you mean base_url"),
        (["base_url=u", "retryCount=1.5"], "must be of type integer"),
        (["base_url"], "KEY=VALUE"),
    ],
)
def test_a_bad_input_exits_2_and_runs_nothing(verify, inputs, message):
    done = verify(*(f"--input={item}" for item in inputs))
    assert (done.code, "args" in done.err) == (2, False)
    assert message in done.json["error"]["message"]


@pytest.mark.parametrize(
    ("script", "status", "said"),
    [
        ("""print('{"status": "failed", "why": "no login"}')""", "failed", "no login"),
        ("""print('{"status": "failed"}'); exit(1)""", "failed", ""),
        ("1 / 0", "error", "ZeroDivisionError"),
        ("print('all good')", "error", "printed no JSON object"),
        ("""print('{"steps": [\\n{"status": "passed", "seen": []}\\n')""", "error", "printed no JSON object"),
        ("""print('{"status": "fine"}')""", "error", "must be passed, failed or error"),
        ("""print('{"status": "passed"}')""", "error", "`seen` is missing"),
        ("""print('{"status": "passed", "seen": 1}')""", "error", "not of type array"),
        ("""print('{"status": "passed", "seen": []}'); exit(3)""", "error", "exited with code 3"),
    ],
)
def test_the_json_decides(verify, script, status, said):
    done = verify("--input", "base_url=u", script=script)
    assert (done.code, done.json["status"]) == (1, status)
    assert said in done.out


@pytest.mark.parametrize(
    ("first", "code", "status", "step"),
    [("failed", 1, "failed", 1), ("error", 1, "error", 1), ("passed", 0, "passed", 2), ("running", 0, "passed", 2)],
)
def test_a_later_pass_does_not_undo_a_failure(verify, first, code, status, step):
    printed = [{"status": first, "step": 1}, {"status": "passed", "step": 2, "seen": []}]
    done = verify("--input", "base_url=u", script="".join(f"print({json.dumps(each)!r})\n" for each in printed))
    assert (done.code, done.json["status"], done.json["step"]) == (code, status, step)


def test_a_script_that_hangs_is_an_error(verify):
    done = verify("--input", "base_url=u", "--timeout", "0.2", script="import time; time.sleep(60)")
    assert (done.json["status"], done.json["error"]) == ("error", "the script did not finish within 0.2 s")


def test_the_entry_point(verify):
    other = {"scripts/verify.sh": """echo '{"status": "failed"}'"""}
    assert "several scripts match" in verify("--input", "base_url=u", files=other).err
    named = {"manifest.json": json.dumps({"entrypoint": "scripts/verify.sh"})}
    assert verify("--input", "base_url=u", files=named).json == {"status": "failed"}
    outside = {"../x.py": ECHO, "manifest.json": json.dumps({"entrypoint": "../x.py"})}
    assert "not a file inside the skill" in verify("--input", "base_url=u", files=outside).err


def test_a_secret_is_masked_in_a_printed_list(verify):
    done = verify("--input", "base_url=u", "--input", 'password=hun"ter\\2', script="import sys; exit(str(sys.argv))")
    assert "[redacted]" in done.err and "hun" not in done.out + done.err
