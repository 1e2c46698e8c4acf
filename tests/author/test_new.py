import subprocess
import sys

import pytest

from tests.support.login_app import EXAMPLE, running_app
from upper.author.scaffold import from_template
from upper.skill.read import read_skill
from upper.skill.verification import is_verification_skill


def login_plan(kind="http", **changes):
    root = EXAMPLE / f"verify-login-{kind}"
    lines = [line.split(": ") for line in (root / "config" / "settings.yaml").read_text().splitlines()[1:]]
    return {
        "description": "Checks the login. Use when asked whether logging in works.",
        "summary": "Logs in and out.",
        "inputs": [
            {"name": "username", "description": "An account.", "example": "someone", "value": "demo"},
            {"name": "password", "description": "Its password.", "secret": True},
        ],
        "settings": [{"name": name, "value": value.strip('"')} for name, value in lines],
        "submits": True,
        "script": (root / "scripts" / "verify.py").read_text(),
        **changes,
    }


@pytest.mark.parametrize("flags", [[], ["--kind", "verification"], ["--kind", "verification", "--browser"]])
def test_without_a_model_the_starter_is_valid_and_says_what_it_is(upper, tmp_path, flags):
    root = tmp_path / "my-skill"
    done = upper("new", root, '检查: "the" login # {{ now }}', *flags, "--json")
    assert (done.code, done.json["written_by"]) == (0, None)
    assert "from the starter" in done.err
    assert '检查: "the" login # {{ now }}' in read_skill(root).body
    assert is_verification_skill(read_skill(root)) == bool(flags)
    assert upper("lint", root, "--json").json["findings"] == []
    assert upper("validate", root, "--json").json["valid"]


def test_the_starter_passes_a_working_application_and_fails_broken_ones(upper, tmp_path):
    root = tmp_path / "check"
    with running_app() as env:
        upper("new", root, "--kind", "verification", f"check the login at {env['APP_URL']}/login.")
        assert upper("verify", root, "--input", f"base_url={env['APP_URL']}", "--json").json["status"] == "passed"
        assert upper("run", root, "--json").json["passed"] == 3
    assert subprocess.run([sys.executable, "-m", "unittest", "discover", "tests"], cwd=root).returncode == 0
    assert (root / "artifacts").is_dir()
    script = root / "scripts" / "verify.py"
    script.write_text(script.read_text().replace("reply.expect(shown", "reply.expect(True"))
    assert upper("run", root, "--include-case-name", "broken-*", "--json").json["failed"] == 1


@pytest.mark.parametrize("kind", ["http", pytest.param("browser", marks=pytest.mark.real)])
def test_a_model_is_corrected_until_its_script_can_fail(upper, model_server, tmp_path, monkeypatch, kind):
    lenient = "import json\n# run.step(\nprint(json.dumps({'status': 'passed', 'passed_steps': []}))"
    fixed = login_plan(kind, script="URL = 'https://app.example.com'")
    model_server.script(fixed, login_plan(kind, script=lenient), login_plan(kind))
    root = tmp_path / "check"
    with running_app() as env:
        request = f"check the login at {env['APP_URL']}/login"
        done = upper("new", root, request, "--kind", "verification", f"--{kind}", "--fixer", "openai/m", "--json")
        assert done.json["written_by"] == "openai/m"
        assert upper("run", root, "--include-case-name", "working-*", "--json").json["errored"] == 1
        monkeypatch.setenv("VERIFY_PASSWORD", "open-sesame")
        assert upper("run", root, "--json").json["passed"] == 4
    first, second, third = (seen.text for seen in model_server.requests)
    assert '<button id="sign-in">' in first
    assert "https://app.example.com is fixed" in second
    assert "must report `failed`" in third


def test_an_ordinary_skill_stays_inside_its_folder(upper, model_server, tmp_path):
    plan = {
        "description": "Counts words. Use when asked how long a text is.",
        "body": "Run `scripts/count.py`.",
        "example_request": "How long is this?",
        "example_criteria": ["Says 4."],
    }
    files = [[{"path": path, "content": "print(4)\n"}] for path in ("scripts/../../x.py", "scripts/count.py")]
    model_server.script(*({**plan, "files": entry} for entry in files))
    assert upper("new", tmp_path / "count", "count words", "--fixer", "openai/m").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["count"]
    assert (tmp_path / "count" / "scripts" / "count.py").read_text() == "print(4)\n"


@pytest.mark.parametrize(("name", "message"), [("Bad_Name", "lower-case"), ("taken", "already exists")])
def test_bad_names(upper, tmp_path, name, message):
    (tmp_path / "taken").write_text("mine")
    done = upper("new", tmp_path / name)
    assert (done.code, message in done.err) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("path", ["http/scripts/steps.py", "http/scripts/web.py", "browser/scripts/browser.py"])
def test_the_examples_use_the_helpers_that_new_writes(path):
    file = EXAMPLE / f"verify-login-{path}"
    assert file.read_text() == from_template(file.name)
