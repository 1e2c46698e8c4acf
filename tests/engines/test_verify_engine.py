import json
from pathlib import Path

import pytest

from tests.support.login_app import copy_example
from upper.results.read import read_run
from upper.system.sandbox import bubblewrap

NEEDS_SANDBOX = pytest.mark.skipif(not bubblewrap(), reason="bubblewrap cannot start here")


def browser(*values):
    return pytest.param("browser", *values, marks=pytest.mark.real)


@pytest.fixture
def trials(upper):
    def run(skill, *flags):
        result = upper("run", skill, "--json", *flags).json["results"][0]
        return {trial.case_id: trial for trial in read_run(Path(result)).trials}

    return run


@pytest.mark.parametrize(
    ("kind", "flags"), [("http", []), pytest.param("http", ["--sandbox"], marks=NEEDS_SANDBOX), browser([])]
)
def test_the_example_passes_with_no_model(trials, tmp_path, kind, flags):
    ran = trials(copy_example(tmp_path) / f"verify-login-{kind}", *flags)
    assert [trial.status for trial in ran.values()] == ["PASS"] * 3
    assert [json.loads(trial.response)["status"] for trial in ran.values()] == ["passed", "failed", "failed"]


@pytest.mark.parametrize(
    ("kind", "switch", "evidence", "old", "new"),
    [
        ("http", "renamed-endpoint", "POST /api/sessions", "/api/login", "/api/sessions"),
        ("http", "renamed-field", "missing field: account", '"username"', '"account"'),
        browser("renamed-field", "<input name='account'>", "name=username", "name=account"),
        browser("changed-selector", "<button id='continue'>", "#sign-in", "#continue"),
    ],
)
def test_drift_shows_what_moved_and_one_setting_mends_it(trials, tmp_path, kind, switch, evidence, old, new):
    skill = copy_example(tmp_path, switch) / f"verify-login-{kind}"
    drifted = trials(skill, "--include-case-name", "login-works")["login-works"]
    assert (drifted.status, evidence in drifted.response) == ("FAIL", True)
    settings = skill / "config" / "settings.yaml"
    settings.write_text(settings.read_text().replace(old, new))
    assert trials(skill, "--include-case-name", "login-works")["login-works"].passed


def test_a_script_that_passes_everything_fails_the_suite(trials, tmp_path):
    skill = copy_example(tmp_path, "broken-login") / "verify-login-http"
    assert "session store is unavailable" in trials(skill, "--include-case-name", "login-works")["login-works"].response
    (skill / "scripts" / "verify.py").write_text("""print('{"status": "passed", "passed_steps": []}')""")
    assert trials(skill, "--include-case-name", "broken-login")["broken-login"].status == "FAIL"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("python3 app.py", "python3 app.py no-such-switch", "unknown switch"),
        ("${APP_URL}", "${NOT_SET}", "NOT_SET is not set"),
        ("    password: open-sesame\n", "", "set VERIFY_PASSWORD"),
        ("serve: python3", "Please check [", "a case's prompt is the skill's inputs"),
    ],
)
def test_a_fault_of_the_set_up_is_no_score(trials, tmp_path, old, new, message):
    skill = copy_example(tmp_path) / "verify-login-http"
    case = skill / "evals" / "cases" / "login-works.yaml"
    case.write_text(case.read_text().replace(old, new))
    trial = trials(skill, "--include-case-name", "login-works")["login-works"]
    assert (trial.status, message in trial.error) == ("ERROR", True)
