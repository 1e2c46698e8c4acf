import json

import pytest

from tests.support.files import write_files
from tests.support.outcomes import run_of, trial
from upper.results.write import write_run


@pytest.fixture
def results(tmp_path):
    old = run_of(trial("same"), trial("worse"), trial("better", "FAIL"), trial("gone"))
    new = run_of(trial("same"), trial("worse", "ERROR"), trial("better"), trial("new", tokens=2400))
    return [write_run(run, tmp_path / "totals-workspace").path for run in (old, new)]


def test_report_writes_json_beside_the_result_by_default(results, upper):
    assert upper("report", results[0]).code == 0
    assert json.loads(results[0].with_name("report.json").read_text()) == json.loads(results[0].read_text())


def test_a_skill_stands_for_its_latest_result(results, tmp_path, upper):
    skill = write_files(tmp_path / "totals", {"SKILL.md": "Totals"})
    made = upper(
        "report", skill, "--format", "html", "--format", "junit", "--output-dir", tmp_path / "o", "--json"
    ).json
    assert made == {
        "result": str(results[1]),
        "reports": [str(tmp_path / "o" / f"report.{e}") for e in ("html", "xml")],
    }
    assert "What does invoice.csv come to?" in (tmp_path / "o" / "report.html").read_text()


def test_skill_ups_own_result_is_drawn(corpus, tmp_path, upper):
    result = corpus / "results/alibaba__skill-up/full-report-pipeline/result.json"
    assert upper("report", result, "--format", "json,junit,html,markdown", "--output-dir", tmp_path).code == 0
    assert all("miss-sql-injection" in path.read_text() for path in tmp_path.iterdir())
    assert len(list(tmp_path.iterdir())) == 4


def test_compare_names_each_change(results, upper):
    candidate = upper("compare", *results, "--candidate-label", "new model", "--json").json["candidates"][0]
    assert (candidate["label"], candidate["token_increase_percent"]) == ("new model", 25)
    assert {case["id"]: case["change"] for case in candidate["cases"]} == {
        "same": "unchanged",
        "worse": "regressed",
        "better": "improved",
        "gone": "removed",
        "new": "added",
    }


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ([], 0),
        (["--fail-on-regression"], 1),
        (["--max-token-increase-percent", 25], 0),
        (["--max-token-increase-percent", 24], 1),
    ],
)
def test_compare_fails_only_on_the_limits_asked_for(results, upper, flags, code):
    assert upper("compare", *results, *flags).code == code


@pytest.mark.parametrize("form", ["text", "json", "html", "markdown"])
def test_compare_writes_to_a_file_what_it_would_print(results, tmp_path, upper, form):
    printed = upper("compare", *results, "--format", form).out
    upper("compare", *results, "--format", form, "--output", tmp_path / "out")
    assert "regressed" in printed and (tmp_path / "out").read_text() == printed


def test_bad_input_is_refused_and_no_result_is_overwritten(results, upper):
    old, new = results
    copy = old.with_name("report.json")
    copy.write_bytes(before := old.read_bytes())
    for arguments, message in [
        (["report", old, "--format", "pdf"], "--format takes"),
        (["report", "absent.json"], "no such result"),
        (["report", copy], "overwrite"),
        (["compare", old], "at least one more"),
        (["compare", old, new, "--output", old], "overwrite"),
        (["compare", old, new, "--candidate-label", "a", "--candidate-label", "b"], "--candidate-label"),
    ]:
        result = upper(*arguments)
        assert result.code == 2 and message in result.err
    assert old.read_bytes() == copy.read_bytes() == before
