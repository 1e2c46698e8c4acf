import io
import os
import sys
import threading
from contextvars import copy_context

import pexpect
import pytest
from rich.console import Console

from tests.support.outcomes import DIFF, MARKUP, repair, run_of, trial
from upper.report.summary import print_diagnoses, print_fix, print_repair, print_runs
from upper.report.terminal import showing
from upper.report.text import diff_lines, plain
from upper.results import events
from upper.results.repair import Diagnosis, FixOutcome, SkillOutcome
from upper.system.events import Activity, Notice, emit, warn


@pytest.fixture
def shown(capsys):
    def show(printer, value):
        with showing() as console:
            printer(console, value)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return show


def test_a_repair_ends_with_all_that_the_user_must_know(shown):
    lines = shown(print_repair, repair(cost=None)[0])
    for line in (
        "invoice-total: blocked. 3 of 5 cases pass (before: 1 of 5)",
        "credit-note 0/4 4/4 fixed held out from the fixer",
        "two-pages 1/2 3/5 flaky passed 3 of 5 trials",
        "Flag: Attempt 3: drops the argument --round",
        "│ -Add the amounts in your head.",
        "Next step: Read the patch, then run `upper approve invoice-total`.",
        "Spent: 31 engine runs, 48,200 tokens, cost unknown, 2m 15s",
    ):
        assert line in lines
    assert lines[-1] == "upper apply invoice-total"


def test_a_repair_with_no_held_out_case_claims_none(shown):
    outcome = repair()[0]
    outcome.cases[2].held_out = False
    assert not any("held out" in line.lower() for line in shown(print_repair, outcome))


def test_many_skills_get_one_summary_and_only_the_eventful_get_details(shown):
    broken = repair()[0]
    skills = [broken, *(SkillOutcome(skill=f"quiet-{n}", status="passed") for n in range(49))]
    lines = shown(print_fix, FixOutcome(status="blocked", spent=broken.spent, skills=skills))
    assert "50 skills: 1 blocked, 49 passed" in lines and "invoice-total blocked 1/5 3/5 upper/invoice-total-1" in lines
    assert not any("quiet-" in line for line in lines)


def test_runs_are_tabled_by_engine_and_a_shared_error_is_told_once(shown):
    refused = [trial(case, "ERROR", text="the key was refused") for case in "ab"]
    runs = [run_of(trial("a"), trial("b")), run_of(trial("a"), trial("b", "FAIL")), run_of(*refused, engine="codex")]
    lines = shown(print_runs, runs)
    assert lines[2:5] == ["Case builtin codex", "a PASS 2/2 ERROR 1.5s", "b flaky 1/2 ERROR 1.5s"]
    assert lines.count("- the key was refused") == 1 and "ERROR a@codex, b@codex" in lines


def test_foreign_text_stays_text(shown):
    lines = [
        *shown(print_runs, [run_of(trial("a", "FAIL", text=MARKUP))]),
        *shown(print_diagnoses, [Diagnosis(cause="script", cases=["a"], evidence=MARKUP)]),
    ]
    assert sum("[bold red]x[/]" in line for line in lines) == 2
    assert not any("\x1b" in line or "\0" in line or line.startswith("::") for line in lines)


def test_a_terminal_wraps_quoted_text_behind_its_margin():
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=30)
    print_diagnoses(console, [Diagnosis(cause="script", cases=[], evidence="word " * 12)])
    lines = console.file.getvalue().splitlines()
    assert lines[:2] == ["", "script"] and [line.split() for line in lines[2:4]] == [["│", *["word"] * 5]] * 2


def test_a_secret_is_masked_even_when_a_colour_code_splits_it(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "0123456789")
    assert plain("a 01234\x1b[0m56789").plain == "a [redacted]"


def test_a_removed_comment_is_not_taken_for_a_file_header():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+++ new\n--- a/r.sql\n"
    assert [kind for kind, _ in diff_lines(diff)] == ["file", "file", "hunk", "removed", "added", "file"]


def test_showing_nests_and_can_be_used_again(capsys):
    for _ in range(2):
        with showing(as_json=True):
            with showing():
                warn("Once")
                emit(Notice("Inner"))
            warn("Once")
    emit(Notice("Unheard"))
    assert tuple(capsys.readouterr()) == ("", "Warning: Once\nInner\n" * 2)


def test_the_attempts_of_several_skills_do_not_interleave(capsys):
    def attempt(skill):
        for number in range(10):
            emit(events.PatchProposed(skill, number, "script", "Mend", skill, DIFF))

    with showing():
        threads = [threading.Thread(target=copy_context().run, args=(attempt, skill)) for skill in "abc"]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    blocks = capsys.readouterr().out.split("[")[1:]
    assert len(blocks) == 30
    assert all(f"│ {block[0]}\n" in block and block.endswith("Keep the answer short.\n") for block in blocks)


def test_a_verdict_brings_its_diff_only_if_that_was_not_shown(capsys):
    first, second, _ = repair()[0].attempts
    with showing():
        emit(events.PatchProposed("s", 1, first.cause, first.summary, first.evidence, first.diff))
        emit(events.PatchDecided("s", first))
        emit(events.PatchDecided("s", second))
    out = capsys.readouterr().out
    assert out.count("-Add the amounts") == 2 and "[s] Attempt 2 rejected (regression, 9 engine runs)" in out


def test_a_log_gets_a_line_for_each_tenth_of_long_work(capsys):
    passed = trial("a")
    with showing():
        emit(events.BatchStarted(1, "s", "Suite", 2000))
        for index in range(2000):
            emit(events.TrialFinished(1, index, passed))
            emit(Activity("Download", (index + 1) * 10**5, 2 * 10**8))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 22 and lines[-2:] == ["[s]   2000/2000 done: 2000 of 2000 passed", "Download: 200/200 MB"]


def test_a_comparison_counts_old_and_new_apart(capsys):
    with showing():
        for batch, pairs in ((1, 1), (2, 30)):
            emit(events.BatchStarted(batch, "s", "Old against new", 2 * pairs, ("new", "old") * pairs))
            for index in range(2 * pairs):
                emit(events.TrialFinished(batch, index, trial("a", "FAIL" if index % 2 else "PASS")))
    lines = capsys.readouterr().out.splitlines()
    assert "PASS a" in lines[1] and lines[1].endswith(", new skill)")
    assert "FAIL a" in lines[2] and lines[2].endswith(", old skill)")
    assert lines[-1] == "[s]   60/60 done: old 0 of 30 passed, 30 failed; new 30 of 30 passed"


def test_a_choice_that_is_made_again_is_told_once(capsys):
    with showing():
        for _ in range(2):
            emit(Notice("Fixer: x", once=True))
            emit(Notice("Working"))
    assert capsys.readouterr().out.splitlines() == ["Fixer: x", "Working", "Working"]


LIVE = """
from upper.report.terminal import showing
from upper.results.events import BatchStarted, TrialStarted
from upper.system.events import Activity, emit
with showing():
    emit(BatchStarted(1, "totals", "Suite", 4))
    emit(TrialStarted(1, 0, "with-vat", "", "with_skill"))
    emit(Activity("Download", 10**6, 10**7))
    input()
print("done")
"""


def test_a_terminal_shows_live_rows_and_gets_its_cursor_back():
    env = {**os.environ, "TERM": "xterm"}
    child = pexpect.spawn(sys.executable, ["-c", LIVE], env=env, encoding="utf-8", timeout=60)
    for text in ("totals: Suite", "with-vat", "1/10 MB"):
        child.expect_exact(text)
    child.sendline()
    child.expect_exact("\x1b[?25h")
    child.expect_exact("done")
    child.close()
