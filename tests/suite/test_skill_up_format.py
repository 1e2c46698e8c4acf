import pickle
import shutil

import pytest

from tests.support.files import write_files
from upper.suite.load import InvalidSuite, NoSuite, load_suite
from upper.suite.model import EngineConfig, ToolRule
from upper.suite.patterns import glob_matches

HI = "input: {prompt: Hi}\n"
RULE = HI + "judge:\n  type: rule_based\n  success:\n    - "


def test_defaults_merge_into_a_case(load_yaml):
    suite = load_yaml(
        """
        input: {prompt: Hi}
        constraints: {max_turns: 3, timeout_seconds: 0}
        expect: {must_contain: [b, a], exit_code: 0}
        collect_artifacts: ["*.md"]
        mcp: {servers: [{name: desk, mode: mocked, config_ref: evals/desk.yaml}]}
        judge: {type: agent_judge, criteria: [Polite], context: {transcript: include, limits: {max_bytes: 9}}}
        """,
        "  defaults: {timeout_seconds: -1, expect: {must_contain: [a], exit_code: 1}, collect_artifacts: [out/**]}\n"
        "mcp: {servers: [{name: desk, mode: real, command: desk}, {name: web, mode: real, endpoint: '${URL}'}]}\n"
        "judge: {type: agent_judge, model: openai/j, criteria: [Other], pass_threshold: 0,"
        " context: {profile: minimal, limits: {transcript_max_turns: 2}}}",
        {"evals/desk.yaml": "tools: {book: {response: {n: 1}, is_error: true}}\ntool_responses: {ping: pong}"},
    )
    (case,) = suite.cases
    assert (case.id, case.timeout_seconds, case.max_turns, suite.problems) == ("one", None, 3, [])
    assert (case.expect.must_contain, case.expect.exit_code) == (["a", "b"], 0)
    assert case.collect_artifacts == ["out/**", "*.md"]
    desk, web = case.mcp_servers
    assert [(tool.response, tool.is_error) for tool in desk.tools] == [({"n": 1}, True), ("pong", False)]
    assert (web.transport, web.endpoint) == ("http", "${URL}")
    (judge,) = case.judges
    assert (judge.criteria, judge.model, judge.pass_threshold) == (["Polite"], "openai/j", 0)
    context = judge.context
    assert (context.transcript, context.workspace_diff) == ("include", "omit")
    assert (context.max_bytes, context.transcript_max_turns) == (9, 2)
    assert pickle.loads(pickle.dumps(suite)) == suite


def test_members_inherit_nothing_and_an_unused_script_may_be_missing(load_yaml):
    main = "judge: {type: script, script_path: gone.sh, timeout_seconds: 5}"
    (judge,) = load_yaml(HI + "judges: [{id: a, type: agent_judge, criteria: [x]}]", main).cases[0].judges
    assert (judge.id, judge.timeout_seconds, judge.model) == ("a", None, None)
    assert "gone.sh" in load_yaml(HI, main).broken_cases["one"].message


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", None),
        ("engine: {name: claude-code}", EngineConfig(name="claude_code")),
        ("engine:\n  name: claude_code  # upper: placeholder", None),
        ("engine:\n  name: codex  # upper: placeholder", EngineConfig(name="codex")),
        ("engine: {name: prompt, model: local/org/m}", EngineConfig(name="prompt", provider="local", model="org/m")),
        ("engine: {name: builtin, model: {provider: claude-cli}}", EngineConfig(name="builtin", model="claude-cli")),
    ],
)
def test_engines(load_yaml, written, expected):
    assert load_yaml(main=written).settings.engine == expected


def test_scalars_keep_their_text_but_tool_arguments_are_json(load_yaml):
    text = RULE + "tool_called: {name: t, args: {a: 1, b: '1', c: no, d: [true, null]}}\n"
    (case,) = load_yaml(text + "expect: {must_contain: [no, 1.10, 007, null, 2026-01-02, 12:30]}").cases
    assert case.expect.must_contain == ["no", "1.10", "007", "null", "2026-01-02", "12:30"]
    arguments = {"a": 1, "b": "1", "c": "no", "d": [True, None]}
    assert case.judges[0].success == [ToolRule(kind="tool_called", name="t", args=arguments)]


def test_anchors_and_merges(load_yaml):
    (case,) = load_yaml(
        HI + "expect:\n  <<: {must_contain: &words [a], exit_code: 1}\n  exit_code: 0\n  files_exist: *words"
    ).cases
    assert (case.expect.must_contain, case.expect.files_exist, case.expect.exit_code) == (["a"], ["a"], 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_as_windows_saves_it(load_yaml, encoding):
    text = "input:\n  prompt: |\n    你好\n    there\nexpect: {must_contain: [好]}\n"
    assert load_yaml(text) == load_yaml(text.replace("\n", "\r\n").encode(encoding))


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)
)
ERRORS = [
    (HI + "expect:\n  must_contian: [a]", 3, "did you mean `must_contain`"),
    (HI + "expect:\n  mustNotContain: [a]", 3, "did you mean `must_not_contain`"),
    (HI + "expect:\n  contains: [a]", 3, "did you mean `must_contain`"),
    (HI + "expected: {must_contain: [a]}", 2, "did you mean `expect`"),
    (HI + "judge:\n  tpye: rule_based", 3, "did you mean `type`"),
    (RULE + "output_contain: {all: [a]}", 5, "did you mean `output_contains`"),
    (HI + "expect:\nmust_contain: [a]", 3, "belongs under `expect`"),
    ("input:\n  prompt: Hi\n  expect: {must_contain: [a]}", 3, "`input.expect` belongs at the top"),
    (HI + "expect:\n  exit_code: 0\n  judge: {type: rule_based}", 4, "`expect.judge` belongs at the top"),
    (HI + "expect:\n  output_matches: {all: [a]}", 3, "belongs in the `success` or `failure` list"),
    (HI + "judge:\n  criteria: [a]", 2, "no `type`"),
    (HI + "expect: {}\nexpect: {}", 3, "duplicate key `expect`"),
    (HI + "expect:\n  must_contain: a", 3, "must be a list"),
    (HI + "expect:\n  must_contain:\n    - Total: 5", 4, "put it in quotes"),
    (HI + "expect:\n  must_contain:\n    - #1", 4, "blank entry"),
    (HI + "expect:\n  must_contain:\n    - !important x", 4, "as a tag"),
    (HI + "expect:\n  exit_code: zero", 3, "whole number"),
    (HI + "expect:\n  files_exist: [a/../../b]", 3, "leaves the workspace"),
    (HI + "context:\n  files:\n    /etc/x: y", 4, "leaves the workspace"),
    (HI + "context:\n  files: {a: x, a/b: y}", 3, "both a file and a folder"),
    (HI + "context:\n  repo_fixture: SKILL.md", 3, "no folder"),
    (HI + "expect:\n  golden_file: eval.yaml", 3, "write `evals/eval.yaml`"),
    (RULE + "output_matches: {all: ['(?=a)']}", 5, "RE2"),
    (RULE + "output_contains: {}", 5, "missing or empty"),
    (RULE + "tool_called_in_turn: {name: t, turn: 0}", 5, "1 or more"),
    (HI + "judge: {type: agent_judge, criteria: [a], pass_threshold: 70}", 2, "from 0 to 1"),
    (HI + "judges: [{id: a, type: rule_based}, {id: a, type: rule_based}]", 2, "duplicate judge id"),
    (HI + "id: ../x", 2, "names a folder"),
    (HI + "mcp: {servers: [{name: a, mode: real, command: b}]}", 2, "must be `mocked`"),
    ("input:\n  prompt: Hi\n  turns: [{content: Hi}]", 3, "not both"),
    ("input:\n  prompt: ' '", 1, "missing or empty"),
    ("input: {turns: [{respond: Agree}]}", 1, "user_simulator"),
    ("input: Hi", 1, "must be a mapping"),
    ("title: 'open\n" + HI, 1, "invalid YAML"),
    ("title: t\n  input: x\n", 2, "invalid YAML"),
    ("input:\n\tprompt: Hi", 2, "not tabs"),
    (HI + "---\n" + HI, 3, "second YAML document"),
    ("```yaml\n" + HI + "```", 1, "remove the ``` lines"),
    ("id:\xa0a\n" + HI, 2, "line 1 has a no-break"),
    ("# nothing\n", 1, "empty"),
    ((HI + "title: 你好").encode("gbk"), 2, "save it as UTF-8"),
    ("a: " + "[" * 100_000, 1, "nested deeper"),
    ("a: &a [*a]", 1, "no earlier anchor"),
    (BOMB, 5, "aliases expand"),
]


@pytest.mark.parametrize(("text", "line", "message"), ERRORS, ids=[row[2] for row in ERRORS])
def test_a_fault_breaks_its_case(load_yaml, root, text, line, message):
    suite = load_yaml(text)
    problem = suite.broken_cases["one"]
    assert message in problem.message
    assert (problem.file, problem.line, suite.cases) == (str(root / "evals/cases/one.yaml"), line, [])


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (RULE + "exit_code: 0\nowner: me", 6, "unknown key `owner`"),
        (RULE + "exit_code: 0\n      files_exist: [a]", 6, "`files_exist` is ignored"),
        (RULE + "exit_code: 0\ndescription: Checks: it's fine", 6, "in quotes"),
        (RULE + "tool_called_in_turn: {turn: 1, name: t}", 2, "never holds"),
        (HI, 1, "checks nothing"),
        (
            "input: {turns: [{content: a, post_condition: {must_contain_all: [b], on_fail: skip_remaining}}]}",
            1,
            "fails no case",
        ),
        (HI + "expect:\n  files_not_exist: ['*.log']", 3, "takes no patterns"),
    ],
)
def test_warnings(load_yaml, text, line, message):
    suite = load_yaml(text)
    (problem,) = suite.problems
    assert (problem.severity, problem.line, len(suite.cases)) == ("warning", line, 1)
    assert message in problem.message


@pytest.mark.parametrize(
    ("main", "message"),
    [
        ("schema_version: v2", "takes v1alpha1"),
        ("engine: {name: claude_cod}", "did you mean `claude_code`"),
        ("engine: {name: x, custom: {transport: local}}", "`engine.custom.local.command` is missing"),
        ("engine: {name: x, custom: {transport: local, local: {command: a, args: ['${api_key}']}}}", "may not use"),
        ("engine: {name: x, custom: {transport: http, http: {url: 'http://h/${MY_TOKEN}'}}}", "may not use"),
        ("expect: {must_contain: [a]}", "under `cases.defaults`"),
        ("environment: {type: docker}", "`environment.image` is missing"),
        ("  paralelism: 2", "did you mean `parallelism`"),
        ("  retry_policy: {max_retries: 11}", "from 0 to 10"),
        ("skills: [{path: ., target: ../x}]", "leaves the workspace"),
        ("judge: {type: rule_based, sucess: [exit_code: 0]}", "did you mean `success`"),
    ],
)
def test_a_fault_in_the_main_file_raises(load_yaml, root, main, message):
    with pytest.raises(InvalidSuite, match=message) as raised:
        load_yaml(main=main)
    assert (raised.value.file, raised.value.line) == (str(root / "evals/eval.yaml"), 3)


def test_missing_unlisted_and_duplicate_cases(root):
    with pytest.raises(NoSuite):
        load_suite(root)
    case = HI + "expect: {exit_code: 0}\n"
    files = {"evals/a.yml": case, "evals/b.yml": case + "id: a", "evals/c.yml": case, "evals/d.yml": case}
    write_files(root, {**files, "evals/eval.yml": "cases: {files: [evals/a.yml, evals/b.yml, ./evals/c.yml, e.yml]}"})
    suite = load_suite(root)
    assert ([case.id for case in suite.cases], list(suite.broken_cases)) == (["c"], ["a", "e"])
    assert ["evals/d.yml" in problem.message for problem in suite.problems if problem.severity == "warning"] == [True]


def test_what_a_suite_owns(load_yaml):
    case = HI + "context: {repo_fixture: data}\nexpect: {golden_file: gold.txt}\n"
    theirs = {"data/x": "", "gold.txt": "", "evals.json": "[", "tests/eval.yaml": "cases: {files: [tests/t.yaml]}"}
    theirs |= {"tests/t.yaml": HI, "triggers.json": '[{"query": "Hi", "should_trigger": true}]'}
    skills = {"scripts/greet.sh": "#!/bin/sh", "tests/test_greet.py": "", "package.json": "{}"}
    suite = load_yaml(case + "judge: {type: script, script_path: scripts/greet.sh}", files=theirs | skills)
    assert {path for path in [*theirs, *skills, "SKILL.md"] if suite.owns(path)} == set(theirs)


def test_a_copy_reads_like_its_home(load_yaml, root, tmp_path):
    write_files(tmp_path, {"shared/SKILL.md": "shared", "fixtures/x": "x"})
    (root / "linked").symlink_to("../fixtures")
    case = HI + "context: {repo_fixture: linked}\nowner: me"
    suite = load_yaml(case, f"skills: [{{path: '../{root.name}'}}, {{path: ../shared}}]")
    copy = shutil.copytree(root, tmp_path / "else/where", symlinks=True)
    assert load_suite(copy, home=root) == suite
    assert [skill.files and list(skill.files) for skill in suite.settings.skills] == [None, ["SKILL.md"]]


def test_a_shared_fixture_is_read_once(root):
    case = HI + "context: {repo_fixture: evals/repo}"
    write_files(root, {"evals/eval.yaml": "cases: {files: [a.yaml, b.yaml]}", "a.yaml": case, "b.yaml": case})
    first, second = load_suite(write_files(root, {"evals/repo/x": "x"})).cases
    assert first.context.repo_fixture is second.context.repo_fixture


def test_globs():
    paths = ["a.md", "x/a.md", "x/.y/b.txt"]
    matched = {glob: [path for path in paths if glob_matches(path, [glob])] for glob in ("*.md", "**/*.{md,txt}")}
    assert matched == {"*.md": ["a.md"], "**/*.{md,txt}": paths}


def test_a_default_alternative_does_not_satisfy_a_cases_own(load_yaml):
    suite = load_yaml(HI + "expect: {must_contain_any: [a, b]}", "  defaults: {expect: {must_contain_any: [c]}}")
    assert suite.cases[0].expect.must_contain_any == ["a", "b"]


def test_an_empty_judge_script_is_warned_of(load_yaml):
    suite = load_yaml(HI + "judge: {type: script, script_path: evals/j.sh}", files={"evals/j.sh": "\n"})
    assert ["is empty" in problem.message for problem in suite.problems] == [True]


@pytest.mark.parametrize(
    ("entry", "warns"),
    [
        ("issue #42", True),
        ("问题  #fff", True),
        ("issue # the word", False),
        ("issue ## the word", False),
        ("'issue #42'", False),
        ("'issue' #why", False),
        ("issue#42", False),
        ("issue\n    #- other", False),
        ("a\n  exit_code: 0 #success", False),
    ],
)
@pytest.mark.parametrize("title", ["问候", "Mended: on reading"])
def test_a_value_that_a_comment_cuts_short_gets_a_warning(load_yaml, title, entry, warns):
    suite = load_yaml(f"title: {title}\n{HI}expect:\n  must_contain:\n    - {entry}\n")
    found = [(problem.severity, problem.line) for problem in suite.problems if "as a comment" in problem.message]
    assert (len(suite.cases), found) == (1, [("warning", 5)] if warns else [])
