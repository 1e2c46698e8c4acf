"""Suites of `claude plugin eval`. tests/real/test_plugin_eval.py holds the real command to the same verdicts."""

import json
import os

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.plugins import (
    EVERY_GRADER_FILES,
    EXPECTED_GRADES,
    agent_or_judge,
    follows_the_skill,
    grader,
    grades_of,
    skill_text,
    write_plugin,
)
from tests.support.repairs import FIXER, edits, script_fixer
from upper.evaluate.subject import load_subject
from upper.repair.earlier import changed_since
from upper.repair.guards.case_changes import case_changes
from upper.results.read import read_run
from upper.suite.load import load_suite

ENGINE = ("--engine", "builtin", "--model", "openai/m")
PEN = {"evals/pen/prompt.md": "How much is a pen?", "evals/pen/graders/euros.md": grader("type: regex", "EUR")}


def loads(name, more=""):
    return grader(f"type: tool_used\ntool: Skill\ninput_match: {name}\n{more}")


def test_every_grader_gives_its_verdict(upper, tmp_path, model_server):
    skill = write_plugin(tmp_path / "shop", EVERY_GRADER_FILES)
    model_server.respond = agent_or_judge
    result = upper("run", skill, *ENGINE, "--judge-model", "openai/m", "--json").json["results"][0]
    assert grades_of(result) == {**EXPECTED_GRADES, "mock-inputs": True}


def test_the_guards_see_what_the_graders_expect(tmp_path):
    skill = write_plugin(tmp_path, EVERY_GRADER_FILES)
    (case,) = load_suite(skill).cases
    assert {"EUR", "shared seed", "shop:price"} <= set(case.expects().required)
    assert {"USD", "total"} <= set(case.expects().forbidden)
    write_files(tmp_path, {"evals/group/all/graders/yes-count.md": grader("type: regex", "EUR")})
    assert case_changes(case, load_suite(skill).cases[0]) == ["removes, changes or widens a success rule"]


def test_prompt_md_overrides_case_yaml_and_the_graders_of_both_apply(tmp_path):
    listed = """
        schema_version: "1.1"
        name: first
        execution: {prompt: Old, max_turns: 3, timeout_seconds: 9, env: {EVAL_A: b}}
        context: {add_dirs: [data]}
        graders: [{type: llm, name: kind, criteria: Is kind}]
    """
    files = {**PEN, "evals/pen/case.yaml": listed, "evals/pen/data/a.txt": "a"}
    files["evals/pen/prompt.md"] = b"\xef\xbb\xbf---\r\nmax_turns: 5\r\n---\r\n/shop:price pen\r\n"
    (case,) = load_suite(write_plugin(tmp_path, files)).cases
    assert (case.id, case.prompt, case.agent.max_steps, case.timeout_seconds) == ("first", "/price pen", 5, 9)
    assert ([judge.id for judge in case.judges], case.agent.env) == (["kind", "euros"], {"EVAL_A": "b"})
    assert list(case.context.repo_fixture) == ["data/a.txt"]


def test_each_skill_of_a_plugin_gets_its_own_cases(upper, tmp_path):
    files = {
        "skills/stock/SKILL.md": skill_text("stock", "Count."),
        "evals/a/prompt.md": "Price?",
        "evals/a/graders/loads.md": loads("shop:price"),
        "evals/b/prompt.md": "Stock?",
        "evals/b/graders/loads.md": loads("stock"),
        "evals/c/prompt.md": "Weather?",
        "evals/c/graders/quiet.md": loads("price", "min: 0\nmax: 0"),
    }
    suite = load_suite(write_plugin(tmp_path, files))
    assert [(case.id, case.should_trigger) for case in suite.cases] == [("a", True), ("c", False)]
    assert [source.path for source in suite.settings.skills] == [".", "../stock"]
    assert suite.problems[0].message.endswith("run with those: b")
    found = upper("validate", tmp_path / "evals", "--json").json
    assert [(each["skill"], each["cases"]) for each in found["skills"]] == [("price", 2), ("stock", 2)]


def test_a_bare_skill_and_a_folder_that_the_manifest_names(tmp_path):
    bare = load_subject(write_files(tmp_path / "price", {"SKILL.md": skill_text("price", "EUR"), **PEN}))
    assert ([case.id for case in bare.suite.cases], list(bare.installed)) == (["pen"], ["SKILL.md"])
    moved = {path.replace("evals/", "qa/"): text for path, text in PEN.items()}
    moved[".claude-plugin/plugin.json"] = '{"name": "shop", "experimental": {"evals": "./qa"}}'
    assert load_suite(write_plugin(tmp_path / "shop", moved)).file == "../../qa"


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("graders/x.md", grader("type: script"), "a grader needs a `type`"),
        ("graders/x.md", grader("type: regex\nnegate: true", "a"), "unknown key `negate`"),
        ("graders/x.md", grader("type: regex", "(?i)a"), "write `flags: i`"),
        ("graders/x.md", grader("type: regex\nmatch: twice", "a"), "`match` takes contains"),
        ("graders/x.md", grader("type: tool_used\ntool: Bash\nmax: 0"), "set `min` and `max` to 0"),
        ("graders/x.md", grader("type: baseline\nbaseline_file: ../../a", "b"), "leaves the case's folder"),
        ("graders/x.md", "---\ntype: llm\nIs kind", "never closed"),
        ("prompt.md", grader("env: {PATH: x}", "Hi"), "must start with EVAL_"),
        ("prompt.md", grader("plugins: [../../../other]", "Hi"), "only the plugin that holds the skill"),
        ("case.yaml", 'schema_version: "2.0"', "upper reads schema_version 1"),
        ("mocks/db/get.md", grader("type: agent", "Be a database"), "cannot have a model play"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, path, text, message):
    suite = load_suite(write_plugin(tmp_path / "shop", {**PEN, f"evals/pen/{path}": text}))
    problem = suite.broken_cases["pen"]
    assert (problem.file, message in problem.message) == (str(tmp_path / "shop/evals/pen" / path), True)


def test_the_baseline_leaves_out_what_only_the_skill_can_pass(upper, tmp_path, model_server):
    files = {**PEN, "evals/pen/graders/own.md": grader("type: regex\narm: with-only", "never said")}
    files["evals/other/prompt.md"] = grader("append_system_prompt: Be brief.", "Ink?")
    files["evals/other/graders/euros.md"] = grader("type: regex", "EUR")
    model_server.respond = follows_the_skill
    result = upper("run", write_plugin(tmp_path, files), *ENGINE, "--baseline", "--json").json["results"][0]
    skipped, _, with_skill, without_skill = read_run(tmp_path / result).trials
    assert (with_skill.status, without_skill.status) == ("FAIL", "PASS")
    assert (skipped.status, "append_system_prompt" in skipped.error) == ("SKIP", True)


def test_fix_starts_from_claude_codes_result_and_leaves_the_suite_alone(upper, tmp_path, model_server):
    failed = [{"score": 0, "graders": [{"name": "euros", "passed": False, "explanation": "pattern not found"}]}]
    result = {"schemaVersion": 1, "cases": [{"name": "pen", "arms": {"with": failed}}]}
    files = {**PEN, "evals/pen/graders/loads.md": loads("price")}
    skill = write_plugin(tmp_path, files, body="Give prices in USD.")
    commit_all(tmp_path)
    write_files(tmp_path, {"evals/results/2026-01-01T00-00-00-000Z/aggregate-result.json": json.dumps(result)})
    script_fixer(model_server, edits("USD", "EUR"), otherwise=follows_the_skill)
    outcome = upper("fix", skill, *ENGINE, *FIXER, "--json")
    assert "aggregate-result.json" in outcome.err
    assert (outcome.code, outcome.json["skills"][0]["status"]) == (0, "passed"), outcome.out
    assert git(tmp_path, "diff", "--name-only", "main", "upper/price-1") == "skills/price/SKILL.md"


def test_a_result_is_out_of_date_once_a_grader_changes(tmp_path):
    skill = write_plugin(
        tmp_path, {**PEN, "evals/results/1/aggregate-result.json": '{"schemaVersion": 1, "cases": []}'}
    )
    run = read_run(tmp_path / "evals")
    later = run.path.stat().st_mtime + 10
    os.utime(run.path, (later, later))
    assert not changed_since(load_subject(skill), run)
    os.utime(tmp_path / "evals/pen/graders/euros.md", (later + 10, later + 10))
    assert changed_since(load_subject(skill), run)
