"""A trial has what the skill uses of its repository and its plugin, and nothing that holds answers or keys."""

import json

import pytest

from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.skills import says, write_skill
from upper.evaluate.options import TrialOptions
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import load_subject

BUILTIN = {"engine": {"name": "builtin", "model": "openai/m"}}
REPOSITORY = {
    ".git/HEAD": "",
    ".env": "KEY=1",
    "tools/style.md": "Keep it short. See [words](words.md) and [the skill](../skills/greet/SKILL.md).",
    "tools/words.md": "Ahoy",
    "tools/unused.md": "",
    "lib/run.py": "import helper",
    "lib/helper.py": "",
    "skills/other/SKILL.md": "",
    "skills/other/evals/evals.json": "[]",
}


def skill_with(body, tmp_path, place="skills/greet", **more):
    write_files(tmp_path, {"private.md": "Not in the repository."})
    write_files(tmp_path / "repo", REPOSITORY)
    return write_skill(tmp_path / "repo" / place, body=body, **more)


@pytest.mark.parametrize(
    ("body", "linked"),
    [
        ("Follow [this](../../tools/style.md#tone).", ["../../tools/style.md", "../../tools/words.md"]),
        ("Run ../../lib/run.py.", ["../../lib/helper.py", "../../lib/run.py"]),
        ("See `../other/`", ["../other/SKILL.md"]),
        ("See ../other/evals/evals.json, ../greet/evals/eval.yaml and ../../tools/../.env", []),
        ("See ../../../private.md and ../../skills", []),
    ],
)
def test_what_a_link_brings(body, linked, tmp_path):
    assert list(load_subject(skill_with(body, tmp_path)).surroundings.linked) == linked


def test_a_symbolic_link_brings_nothing_from_outside(tmp_path):
    skill = skill_with("See ../../tools/away.md and ../../tools/key.md", tmp_path)
    (tmp_path / "repo/tools/away.md").symlink_to(tmp_path / "private.md")
    (tmp_path / "repo/tools/key.md").symlink_to(tmp_path / "repo/.env")
    assert list(load_subject(skill).surroundings.linked) == []


def test_earlier_trials_stop_counting_when_a_linked_file_changes(tmp_path):
    skill = skill_with("Follow ../../tools/words.md", tmp_path)

    def fingerprint_after(name):
        write_files(tmp_path / "repo", {name: "New."})
        return plan_trials(load_subject(skill), TrialOptions())[0].fingerprint

    assert (
        fingerprint_after("tools/unused.md") == fingerprint_after("lib/run.py") != fingerprint_after("tools/words.md")
    )


def test_the_link_leads_to_its_file_in_a_trial(tmp_path, model_server, upper):
    skill = skill_with("Follow ../../tools/words.md", tmp_path, suite=BUILTIN, cases={"only": says("Ahoy")})
    model_server.script(call("Bash", command="cd .agents/skills/greet; cat ../../tools/words.md"))
    model_server.respond = lambda seen: seen.messages[-1]["content"]
    assert upper("run", skill).code == 0


@pytest.mark.parametrize(
    "manifest",
    [
        {"kit/.claude-plugin/plugin.json": "{}"},
        {".claude-plugin/marketplace.json": json.dumps({"plugins": [{"source": "./kit"}]})},
    ],
)
def test_the_plugins_root_holds_the_plugin_and_the_skills_files(manifest, tmp_path, model_server, upper):
    body = "cat ${CLAUDE_PLUGIN_ROOT}/shared/one.txt ${CLAUDE_PLUGIN_ROOT}/skills/greet/two.txt"
    more = {"suite": BUILTIN, "cases": {"only": says("first", "second")}, "files": {"two.txt": "second"}}
    skill = skill_with(body, tmp_path, "kit/skills/greet", **more)
    write_files(tmp_path / "repo", {**manifest, "kit/shared/one.txt": "first", "kit/.env": "KEY=1"})
    model_server.script(
        call("Skill", skill="greet"),
        lambda seen: call("Bash", command=seen.messages[-1]["content"].strip().splitlines()[-1]),
        lambda seen: seen.messages[-1]["content"],
    )

    assert upper("run", skill).code == 0
    assert [name for name in load_subject(skill).surroundings.plugin if "plugin.json" not in name] == ["shared/one.txt"]
