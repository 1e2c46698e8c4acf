import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.outcomes import MARKUP, repair, run_of, trial
from upper.report.escape import code, escaped, table
from upper.report.event_log import event_log
from upper.report.files import write_repair_reports, write_run_reports
from upper.report.junit import fix_junit
from upper.report.markdown import fix_markdown, repair_markdown
from upper.report.page import repair_page, trials_page
from upper.results import events
from upper.results.repair import FixOutcome, SkillOutcome, Spent
from upper.system.errors import UpperError
from upper.system.events import emit

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MIXED = run_of(trial("a"), trial("b", "FAIL"), trial("c", "ERROR", text="401"), trial("d", "SKIP"))


def inline_tokens(markdown):
    return [child for token in MARKDOWN.parse(markdown) for child in token.children or ()]


def tags_of(html):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(html)
    return tags


def test_the_benchmark_compares_assertion_rates_with_the_baseline(tmp_path):
    without = {"configuration": "without_skill", "tokens": 200}
    run = run_of(trial("a"), trial("a", "FAIL", **without), trial("b", "FAIL"), trial("b", "ERROR", **without))
    assert [path.name for path in write_run_reports(run, [], tmp_path)] == ["benchmark.json", "benchmark.md"]
    benchmark = json.loads((tmp_path / "benchmark.json").read_text())
    assert [row["result"]["pass_rate"] for row in benchmark["runs"]] == [1, 0.5, 0.5, 0]
    assert benchmark["run_summary"]["with_skill"]["pass_rate"] == {"mean": 0.75, "stddev": 0.25, "min": 0.5, "max": 1}
    assert benchmark["run_summary"]["delta"] == {"pass_rate": "+0.50", "time_seconds": "+0.0", "tokens": "+1000.0"}
    assert "| Pass rate | 0.75 ± 0.25 | 0.25 ± 0.25 | +0.50 |" in (tmp_path / "benchmark.md").read_text()


def test_junit_has_skill_ups_shape(tmp_path):
    write_run_reports(MIXED, ["junit"], tmp_path)
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert suite.attrib == {
        "name": "invoice-total",
        "tests": "4",
        "failures": "1",
        "errors": "1",
        "skipped": "1",
        "time": "4.000",
        "timestamp": "2026-03-01T09:00:00Z",
    }
    assert suite.find("*/failure").attrib == {"type": "AssertionFailure", "message": "case b failed"}
    assert (suite.find("*/error").get("type"), suite.find("*/error").text) == ("ExecutionError", "401")


def test_an_unfinished_repair_is_never_green_in_junit():
    skills = [repair()[0], SkillOutcome(skill="cut", status="out_of_budget"), SkillOutcome(skill="ok", status="passed")]
    suites = ElementTree.fromstring(fix_junit(FixOutcome(status="blocked", spent=Spent(), skills=skills)))
    assert [(suite.get("failures"), suite.get("errors")) for suite in suites] == [("2", "0"), ("0", "1"), ("0", "0")]


@pytest.mark.parametrize("kind", ["run", "repair"])
def test_foreign_text_stays_text_in_every_file(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("SERVICE_TOKEN", "s3cret-<value>")
    text = f"{MARKUP} s3cret-<value>"
    if kind == "run":
        run = run_of(trial(text, "FAIL", text=text, title=text), trial("b", "ERROR", text=text), name=text)
        write_run_reports(run, ["json", "junit", "html", "markdown"], tmp_path)
    else:
        write_repair_reports(*repair(text), tmp_path)
    assert not any("s3cret" in path.read_text() or "\x1b" in path.read_text() for path in tmp_path.iterdir())
    assert "<script>" in ElementTree.parse(tmp_path / "report.xml").find("testsuite").get("name")
    tags = tags_of((tmp_path / "report.html").read_text())
    assert (tags.count("script"), tags.count("img")) == (1, 0)
    for path in tmp_path.glob("*.md"):
        assert not {"script", "img", "a"} & set(tags_of(MARKDOWN.render(path.read_text())))
        prose = "".join(token.content for token in inline_tokens(path.read_text()) if token.type == "text")
        assert not re.search(r"@octocat|#12|http://|www\.", prose)


@given(st.lists(st.sampled_from([*"`\\|*_[]()<>!&~# \n-", "@a", "<b>", "http://a", "#1", "1.", "a"])).map("".join))
def test_no_mix_of_markup_comes_alive(text):
    for markdown in (f"- {escaped(text)}", table(["a", "b"], [[escaped(text), code(text)]])):
        tokens = inline_tokens(markdown)
        assert {token.type for token in tokens} <= {"text", "code_inline"}
        assert not any(re.search("@|://|#1", token.content) for token in tokens if token.type == "text")


def test_a_pull_request_body_has_causes_evidence_flags_blockers_and_cost():
    body = repair_markdown(repair(cost=None)[0])
    for text in ("**Cause:** instructions", '"about 120"', "Attempt 3: drops the", "### Blocked: eval", "cost unknown"):
        assert text in body


def test_a_long_repair_is_cut_between_parts_to_fit_a_pull_request():
    outcome = repair()[0]
    outcome.attempts = [outcome.attempts[2].model_copy(update={"diff": "+总\n" * 9000})] * 30
    body = repair_markdown(outcome)
    assert len(body.encode()) < 65_536 and "### Blocked: eval" in body
    assert inline_tokens(body)[-1].content.startswith("The rest is too long")


def test_a_job_summary_lists_every_skill():
    skills = [SkillOutcome(skill="quiet", status="passed"), repair()[0]]
    summary = fix_markdown(FixOutcome(status="blocked", spent=Spent(), skills=skills))
    assert "| `quiet` | passed |" in summary and "## invoice-total" in summary and "## quiet" not in summary


def test_the_rate_chart_builds_only_on_accepted_patches():
    outcome, trials = repair(cost=None)
    del outcome.attempts[2].results["plain"]
    rate, cost = repair_page(outcome, trials).charts
    assert [bar.text for bar in rate.bars] == ["30%", "not run", "30%", "70%", "72%"]
    assert ([bar.text for bar in cost.bars], cost.caption) == (
        ["0", "9", "14"],
        "Engine runs, since a price is unknown.",
    )


def test_an_error_is_no_score_in_the_grid():
    cells = trials_page([("Run", MIXED.trials)]).columns[0].cells
    assert [cell.label for cell in cells.values()] == ["pass", "fail", "error", "skip"]


def test_the_event_log_follows_a_run(tmp_path):
    with event_log(tmp_path / "events.jsonl", {"ci.job": "7"}):
        emit(events.RunPlanned("totals", "builtin", 4, 1))
        emit(events.IterationStarted(3))
        for index, each in enumerate(MIXED.trials):
            emit(events.TrialStarted(1, index, each.case_id, "", "with_skill"))
            emit(events.TrialFinished(1, index, each))
        assert "case_completed" in (tmp_path / "events.jsonl").read_text()
        emit(events.IterationFinished(MIXED))
    lines = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [line["sequence_number"] for line in lines] == list(range(1, len(lines) + 1))
    assert [line["event"] for line in lines if line["event"] != "run_progress"] == [
        "run_started",
        "iteration_started",
        *["case_started", "case_completed"] * 4,
        "iteration_completed",
        "run_finished",
    ]
    done = [line["payload"] for line in lines if line["event"] == "case_completed"]
    assert [(each["iteration"], each.get("pass_rate")) for each in done] == [(3, 1), (3, 0.5), (3, None), (3, None)]
    assert [line.get("last_event") for line in lines[-2:]] == [None, True] and lines[0]["attributes"] == {"ci.job": "7"}
    assert (
        lines[-1]["payload"].items() >= {"status": "COMPLETED", "passed": 1, "errored": 1, "completed_tasks": 4}.items()
    )


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), "CANCELLED"), (UpperError("no"), "ERROR")])
def test_the_event_log_is_closed_however_the_run_ends(tmp_path, error, status):
    with pytest.raises(type(error)), event_log(tmp_path / "events.jsonl", {}):
        raise error
    assert json.loads((tmp_path / "events.jsonl").read_text().splitlines()[-1])["payload"]["status"] == status
