import json
from datetime import UTC, datetime

import pytest

from tests.support.files import write_files
from upper.models.usage import Usage
from upper.results.read import latest_run, read_run, recent_runs
from upper.results.run import Run
from upper.results.state import forget_last, open_state_dir, prepare_state_dir, read_last, remember_last, state_dir
from upper.results.trial import Assertion, Check, Trial
from upper.results.write import write_run
from upper.suite.transcript import Entry
from upper.system.errors import UpperError


def trial(case_id="a", **changes):
    return Trial(
        case_id=case_id,
        status="FAIL",
        fingerprint="f",
        response="你好",
        checks=[Check(id="1", text="fine-grained", passed=False)],
        assertions=[
            Assertion(text="expect.must_contain", passed=False, evidence="no"),
            Assertion(text="b", passed=False, skipped=True),
        ],
        transcript=[Entry(role="assistant", content="你好")],
        usage=Usage(input_tokens=3, output_tokens=4, cost_usd=None),
    ).model_copy(update=changes)


def run(*trials, hour=1, **more):
    moment = datetime(2026, 1, 1, hour, tzinfo=UTC)
    return Run(
        skill_name="s",
        engine="codex",
        model="openai/m",
        started=moment,
        ended=moment,
        trials=trials or [trial()],
        **more,
    )


def test_a_run_is_written_in_skill_ups_layout_and_read_back_whole(tmp_path):
    crashed = trial("b", status="ERROR", assertions=[], response="", stderr="trace", error="crashed")
    written = write_run(run(trial(files={"workspace/x/SKILL.md": b"\xff"}), crashed), tmp_path)
    folder = written.path.parent
    assert read_run(written.path) == read_run(folder) == latest_run(tmp_path) == written
    result = json.loads(written.path.read_text())
    assert (result["total_tokens"], result["start_time"]) == (14, "2026-01-01T01:00:00Z")
    assert [(row["response"], row["grading"] is None) for row in result["case_results"]] == [
        ("你好", False),
        ("trace", True),
    ]
    assert json.loads((folder / "a/with_skill/grading.json").read_text()) == {
        "expectations": [
            {"text": "expect.must_contain", "passed": False, "evidence": "no"},
            {"text": "b", "passed": False, "skipped": True, "evidence": ""},
        ],
        "summary": {"passed": 0, "failed": 2, "total": 2, "pass_rate": 0},
    }
    assert not (folder / "b/with_skill/grading.json").exists() and (folder / "b/eval_metadata.json").exists()
    assert not list(tmp_path.rglob("SKILL.md"))


def test_odd_ids_and_file_names_stay_in_folders_of_their_own(tmp_path):
    ids = ["../up", "a/b", "a_b", "A_B", "result.json", "SKILL.md", "..", "", "长" * 300, "周一 case"]
    files = {"../../../../../out": b"", "d": b"", "d/e": b""}
    written = write_run(run(*(trial(case_id, files=files) for case_id in ids)), tmp_path / "state")
    assert len({path.name.casefold() for path in written.path.parent.iterdir() if path.is_dir()}) == len(ids)
    assert (written.path.parent / "周一 case").is_dir() and len(list(tmp_path.rglob("outputs/out"))) == len(ids)
    assert [it.case_id for it in read_run(written.path).trials] == ids


def test_a_result_that_was_changed_since_is_read_as_another_tools(tmp_path):
    path = write_run(run(), tmp_path).path
    path.write_text(path.read_text().replace('"FAIL"', '"PASS"'), encoding="utf-16")
    [read] = read_run(path).trials
    assert (read.status, read.fingerprint, [check.passed for check in read.checks]) == ("PASS", "", [False, None])


def test_the_latest_run(tmp_path):
    assert latest_run(tmp_path / "none") is None
    for _ in range(10):
        write_run(run(), tmp_path)
    write_files(tmp_path, {"iteration-11/result.json": "{"})
    assert latest_run(tmp_path).iteration == 10
    assert [it.iteration for it in recent_runs(tmp_path, 2)] == [10, 9]
    write_run(run(hour=2, iteration=1), tmp_path, replace=True)
    assert latest_run(tmp_path).iteration == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"result.json": '{\n"a": }'}, r"result.json:2: this is not valid JSON"),
        ({"result.json": "[]"}, "no checks of single cases"),
        ({"result.json": '{"case_results": [{"case_id": "a", "status": "GOOD"}]}'}, r"case_results.0.status"),
        ({"result.json": "{}", "trials.json": '{"format_version": 99}'}, "newer upper"),
        ({"other.txt": ""}, "holds no result.json"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, files, message):
    with pytest.raises(UpperError, match=message):
        read_run(write_files(tmp_path, files))


def test_skill_creators_gradings(tmp_path):
    def grading(passed):
        return json.dumps({"expectations": [{"text": "Is short", "passed": passed, "evidence": None}]})

    files = {
        "eval-1/eval_metadata.json": '{"eval_id": 1, "prompt": "Sum it."}',
        "eval-1/with_skill/run-1/grading.json": grading(True),
        "eval-1/with_skill/run-2/grading.json": grading(False),
        "eval-1/with_skill/run-2/outputs/answer.md": "Too long.",
        "eval-1/old_skill/run-1/grading.json": grading(True),
    }
    write_files(tmp_path / "sum-workspace" / "iteration-3", files)
    read = latest_run(tmp_path / "sum-workspace")
    assert (read.skill_name, read.iteration, len(read.trials)) == ("sum", 3, 2)
    [main] = read.primary
    assert (main.case_id, main.status, main.prompt, main.response) == ("eval-1", "FAIL", "Sum it.", "Too long.")


def test_every_result_in_the_corpus_is_read(corpus):
    paths = [
        path for path in (corpus / "results").rglob("*.json") if path.name not in ("timing.json", "eval_metadata.json")
    ]
    assert len(paths) >= 9
    for path in paths:
        read = read_run(path)
        assert read.trials and any(it.checks for it in read.trials), path
    sample = read_run(corpus / "results/alibaba__skill-up/full-report-pipeline")
    assert [it.status for it in sample.trials] == ["PASS", "FAIL", "SKIP", "ERROR"]


def test_a_shared_state_dir_goes_to_the_first_skill(tmp_path):
    first, second, shared = tmp_path / "a" / "s", tmp_path / "b" / "s", tmp_path / "state"
    assert state_dir(first) == tmp_path / "a" / "s-workspace"
    assert open_state_dir(first, shared) == shared == state_dir(first, shared)
    assert open_state_dir(second, shared).parent == shared
    remember_last(shared, "run", {"passed": 1})
    assert read_last(shared) == {"passed": 1} and read_last(state_dir(second, shared)) is None
    forget_last(shared)
    assert read_last(shared) is None


def test_a_folder_of_the_users_files_is_not_hidden_from_git(tmp_path):
    prepare_state_dir(write_files(tmp_path, {"mine.txt": ""}))
    assert not (tmp_path / ".gitignore").exists()
