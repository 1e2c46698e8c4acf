import subprocess

import pytest

from tests.support.files import write_files
from tests.support.skills import engine_calls, says, write_skill
from upper.cli.app import COMMANDS, load_command
from upper.cli.settings import SETTINGS, project_settings
from upper.system.errors import UpperError

CLEAN = "fixer: openai/m\nengine: codex\nmax_cost: 5\n"


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "project/skills/greet", cases={"one": says("hello"), "two": says("hello")})


@pytest.mark.parametrize(
    ("variable", "flags", "expected"),
    [(None, [], "file"), ("openai/variable", [], "variable"), ("openai/variable", ["--fixer=openai/flag"], "flag")],
)
def test_flags_beat_variables_which_beat_the_file(upper, skill, model_server, monkeypatch, variable, flags, expected):
    write_files(skill.parent.parent, {".upper.yaml": "fixer: openai/file"})
    if variable:
        monkeypatch.setenv("UPPER_FIXER", variable)
    assert upper("fix", "--json", skill, *flags).json["skills"][0]["fixer"] == f"openai/{expected}"


def test_a_budget_in_the_file_holds_until_a_flag_lifts_it(upper, skill, monkeypatch):
    write_files(skill.parent.parent, {".upper.yaml": "max_runs: 1"})
    monkeypatch.chdir(skill)
    assert (upper("fix", "--json").json["status"], len(engine_calls(skill))) == ("out_of_budget", 1)
    assert upper("fix", "--max-runs=9", "--json").json["status"] == "passed"


def test_the_file_names_the_engine_unless_a_variable_does(upper, skill, model_server, monkeypatch):
    write_files(skill.parent, {".upper.yaml": "engine: prompt\nmodel: openai/tested"})
    model_server.respond = lambda seen: "hello"
    assert upper("run", skill).code == 0
    assert ({seen.model for seen in model_server.requests}, engine_calls(skill)) == ({"tested"}, [])
    monkeypatch.setenv("UPPER_ENGINE", "scripted")
    assert (upper("run", skill).code, len(engine_calls(skill))) == (0, 2)


def test_the_nearest_file_within_the_repository_counts(tmp_path, monkeypatch):
    files = {".upper.yaml": "max_runs: 1", "a/.upper.yml": "max_runs: 2", "a/skill/x": "", "b/.git/x": "", "b/s/x": ""}
    write_files(tmp_path, files)
    assert project_settings([str(tmp_path / "a/skill")]) == {"max_runs": 2}
    assert project_settings(["--state-dir", str(tmp_path / "a"), str(tmp_path / "b/s")], ["--state-dir"]) == {}
    monkeypatch.chdir(tmp_path)
    assert project_settings(["-m", "a\0" + "long" * 999]) == {"max_runs": 1}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b'---\n# Ours\nFixer: "openai/m"\nengine: [codex]\nmodel:\nbudgets:\n  max-cost: "5.0"\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    write_files(tmp_path, {".upper.yaml": data})
    assert project_settings([str(tmp_path)]) == {"fixer": "openai/m", "engine": ["codex"], "max_cost": 5}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("fixr: a", "did you mean fixer"),
        ("max_runs: many", "whole number"),
        ("max_runs: -1", "whole number"),
        ("max_cost: 1,50", "a number"),
        ("parallelism: 0", "from 1 to 256"),
        ("engine: {name: codex}", "a name or a list"),
        ("engine: codex, opencode", "a name or a list"),
        ("sandbox: maybe", "true or false"),
        ("Model: b", "set twice"),
        ("budget: 5", "one to a line"),
        ("fixer: a: b", "quotes"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, text, problem):
    write_files(tmp_path, {".upper.yaml": f"model: a\n{text}\n"})
    with pytest.raises(UpperError, match=problem) as raised:
        project_settings([str(tmp_path)])
    assert (raised.value.file, raised.value.line) == (str(tmp_path / ".upper.yaml"), 2)


def test_each_setting_fits_the_flag_that_it_stands_for():
    assert set(SETTINGS) <= {parameter.name for parameter in load_command("fix").params}
    for name in COMMANDS:
        for parameter in load_command(name).params:
            assert parameter.name not in SETTINGS or parameter.multiple == (parameter.name in ("engine", "model")), name


def test_bash_completes_commands_and_flags():
    script = """
        eval "$(upper --show-completion bash)"
        completer=$(complete -p upper | awk '{print $(NF-1)}')
        offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); $completer upper; echo "${COMPREPLY[*]}"; }
        offer upper di
        offer upper fix --max-c
    """
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["diagnose discard", "--max-cost"]


@pytest.mark.parametrize("flags", [["--format", "html"], ["--baseline"], ["-v"]])
def test_a_flags_value_is_not_taken_for_the_skill(upper, skill, tmp_path, monkeypatch, flags):
    write_files(tmp_path, {"html/index.html": "", "project/.upper.yaml": "max_runs: 0"})
    monkeypatch.chdir(tmp_path)
    assert upper("run", "--json", *flags, skill).json["out_of_budget"]
