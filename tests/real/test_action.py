"""The GitHub Action: linted, and its steps run as a runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.files import git, write_files
from tests.support.nightly import ScriptedGh, Team, greeter
from tests.support.repairs import edits, fixer_requests, replace_in, script_fixer

pytestmark = pytest.mark.real

ROOT = Path(__file__).resolve().parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
# Read on import, before each test's environment is emptied.
IN_CI = os.environ.get("CI") == "true"
LINTERS = f"{ROOT / '.tools/lint/bin'}{os.pathsep}{os.environ['PATH']}"
FOR_PIP = {
    name: value
    for name, value in os.environ.items()
    if re.fullmatch(r"PIP_.*|.*_PROXY|SSL_CERT_.*|REQUESTS_CA_BUNDLE|HOME|XDG_CONFIG_.*", name.upper())
}


def linter(name):
    if not (found := shutil.which(name, path=LINTERS)):
        (pytest.fail if IN_CI else pytest.skip)(f"{name} is missing; tests/real/install_actionlint.sh installs it")
    return found


def test_actionlint_accepts_the_example_and_its_use_of_the_action(tmp_path):
    example = (ROOT / "examples/nightly-repair.yml").read_text()
    # actionlint reads an action, and checks a step's inputs and outputs against it, only when it is local.
    local = example.replace("uses: OWNER/upper@main", "uses: ./")
    git(tmp_path, "init", "-q")
    shutil.copy(ROOT / "action.yml", tmp_path)

    def lint(workflow):
        write_files(tmp_path, {".github/workflows/nightly.yml": workflow})
        done = subprocess.run([linter("actionlint")], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert lint(example) == lint(local) == (0, "")
    assert 'input "max-price" is not defined' in lint(local.replace("max-cost", "max-price"))[1]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["name"])
def test_a_step_passes_shellcheck_and_gets_inputs_only_through_variables(step):
    assert "${{" not in step["run"]
    done = subprocess.run(
        [linter("shellcheck"), "--shell=bash", "-"], input=step["run"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")


@dataclass
class Job:
    code: int
    log: str
    outputs: dict
    summary: str


def run_steps(steps, workspace, temp, env, inputs):
    context = {"github.token": "scripted-token"}

    def fill(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context.get(found[1], ""), text)

    assert set(inputs) <= set(ACTION["inputs"])
    for name, about in ACTION["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, fill(about.get("default", "")))
    write_files(temp, {"summary": ""})
    runner = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": temp, "GITHUB_STEP_SUMMARY": temp / "summary"}
    for step in steps:
        write_files(temp, {"output": "", "step.sh": step["run"].encode()})
        variables = {name: fill(value) for name, value in step["env"].items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", temp / "step.sh"],
            cwd=workspace,
            env={**env, **runner, "GITHUB_OUTPUT": temp / "output", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        for name, value in re.findall(r"^(.+?)=(.*)$", (temp / "output").read_text(), re.MULTILINE):
            context[f"steps.{step['id']}.outputs.{name}"] = value
        if done.returncode:
            break
    outputs = {name: fill(about["value"]) for name, about in ACTION["outputs"].items()}
    return Job(done.returncode, done.stdout + done.stderr, outputs, (temp / "summary").read_text())


def checkout(team, name):
    """The commands of actions/checkout: one commit, fetched into an empty repository."""
    git(team.folder, "init", "-q", name)
    folder, commit = team.folder / name, git(team.remote, "rev-parse", "main")
    git(folder, "remote", "add", "origin", team.remote.as_uri())
    git(folder, "fetch", "-q", "--no-tags", "--depth=1", "origin", f"+{commit}:refs/remotes/origin/main")
    git(folder, "checkout", "-q", "--force", "-B", "main", "refs/remotes/origin/main")
    return folder


def test_the_steps_install_upper_and_repair_a_shallow_checkout(tmp_path, model_server):
    team, gh, temp = Team(tmp_path), ScriptedGh(tmp_path / "gh"), tmp_path / "runner temp"
    greeter(team.work / "team's $skills/greet")
    sound = greeter(team.work / "more/sound", broken=False)
    team.share()
    script_fixer(model_server, edits("Say hi", "Say hello"))
    installed = run_steps(STEPS[:1], tmp_path, temp, {**os.environ, **FOR_PIP}, {"python": sys.executable})
    assert installed.code == 0, installed.log
    env = {**os.environ, "PATH": f"{gh.folder}{os.pathsep}{os.environ['PATH']}"}

    def job(name, **inputs):
        inputs = {"fixer": "openai/m", **{key.replace("_", "-"): value for key, value in inputs.items()}}
        return run_steps(STEPS[1:], checkout(team, name), temp, env, inputs)

    first = job("first", skills="team's $skills\r\n\n more\n", max_cost="5", arguments="--parallelism=2\n")
    assert (first.code, first.outputs["status"]) == (0, "passed"), first.log
    assert json.loads(first.outputs["branches"]) == list(team.branches) == ["upper/greet-1"]
    assert json.loads(first.outputs["pull-requests"]) == [gh.requests[0]["url"]]
    assert "upper/greet-1" in first.summary and "\x1b" not in first.log
    assert [suite.get("name") for suite in ElementTree.parse(first.outputs["junit"]).getroot()] == ["greet", "sound"]
    assert (Path(first.outputs["reports"]) / "1-greet.html").is_file()

    before = git(team.remote, "rev-parse", "main")
    replace_in(sound / "SKILL.md", "Smile", "Grin")
    team.share()
    second = job("second")
    assert (second.code, second.outputs["branches"]) == (0, first.outputs["branches"]), second.log
    assert (len(gh.requests), len(fixer_requests(model_server))) == (1, 1)

    changed = job("changed", changed_since=before, publish="none")
    assert [skill["skill"] for skill in json.loads(Path(changed.outputs["json"]).read_text())["skills"]] == ["sound"]
    short = job("short", max_runs="1", publish="push")
    assert (short.code, short.outputs["status"]) == (1, "out_of_budget")
    missing = job("missing", skills="nowhere")
    assert (missing.code, missing.outputs["status"]) == (2, "error") and "nowhere" in missing.log
    assert job("mistyped", publish="yes").code == 2
