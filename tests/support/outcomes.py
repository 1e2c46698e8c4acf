"""Runs and repairs to draw reports from."""

from datetime import UTC, datetime, timedelta

from upper.models.usage import Usage
from upper.results.repair import Attempt, Blocker, CaseOutcome, RepairTrials, SkillOutcome, Spent, Tally
from upper.results.run import Run
from upper.results.trial import Assertion, Check, Trial
from upper.suite.transcript import Entry, ToolResult, ToolUse

DIFF = """\
--- a/SKILL.md
+++ b/SKILL.md
@@ -8,3 +8,3 @@
 Read the invoice.
-Add the amounts in your head.
+Run `scripts/total.py FILE` and report the total that it prints, with its currency.
 Keep the answer short.
"""
MARKUP = (
    "</pre></title><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> [bold red]x[/] "
    "\x1b[31m\x1b]0;title\x07\x00\ud800 ]]> @octocat #12 [a](http://127.0.0.1/) ![i](x.png) www.example.com a|b `c\n"
    "```\n# heading\n::error::from the agent\n</details>"
)


def trial(case_id, status="PASS", *, text="The total is 118.00 EUR.", tokens=1200, cost=0.01, **fields):
    graded = status in ("PASS", "FAIL")
    checks = [
        Check(id="total", text="contains 118.00", passed=status == "PASS", evidence=text),
        Check(id="currency", text="contains EUR", passed=True),
    ]
    transcript = [
        Entry(role="user", content="What does invoice.csv come to?"),
        Entry(role="tool_call", tool_call=ToolUse(name="shell", arguments={"command": "cat invoice.csv"})),
        Entry(role="tool_result", tool_result=ToolResult(content="item,amount\ndesk,100.00\nVAT,18.00")),
        Entry(role="assistant", content=text),
    ]
    defaults = {
        "engine": "builtin",
        "checks": checks if graded else [],
        "assertions": [Assertion(text=c.text, passed=c.passed, evidence=c.evidence) for c in checks if graded],
        "response": text,
        "transcript": transcript,
        "duration_ms": 1500,
        "error": text if status == "ERROR" else "",
        "usage": Usage(input_tokens=tokens, cost_usd=cost),
    }
    return Trial(case_id=case_id, status=status, **defaults | fields)


def run_of(*trials, name="invoice-total", engine="builtin"):
    started = datetime(2026, 3, 1, 9, tzinfo=UTC)
    return Run(skill_name=name, engine=engine, started=started, ended=started + timedelta(seconds=4), trials=trials)


def tally(passed, total):
    return Tally(passed=passed, total=total)


def repair(text=None, cost=0.42):
    """A blocked repair with one of everything. `text` stands in for all that a user or a model wrote."""
    diff = DIFF + (f"@@ -0,0 +1 @@\n+{text}\n" if text else "")
    vat = text or "with-vat"
    common = {"cause": "instructions", "diff": diff, "evidence": text or 'The reply was "about 120".'}
    attempts = [
        Attempt(number=1, summary=text or "State the total", verdict="rejected", reason="leak", **common),
        Attempt(
            number=2, summary="Round every amount", verdict="rejected", reason="regression", cases=["plain"], runs=9,
            detail=text or "", cost_usd=cost and cost / 3, results={vat: tally(2, 2), "plain": tally(0, 3)}, **common,
        ),
        Attempt(
            number=3, summary="Use the script", verdict="accepted", reason="gain", commit="c0ffee12" * 5, runs=14,
            cases=[vat], kept_back=["credit-note"], flags=[text or "drops the argument --round"],
            cost_usd=cost and cost / 2,
            results={vat: tally(4, 4), "credit-note": tally(4, 4), "plain": tally(1, 1)}, **common,
        ),
    ]  # fmt: skip
    cases = [
        CaseOutcome(id="plain", before=tally(1, 1), after=tally(1, 1), state="passed"),
        CaseOutcome(id=vat, before=tally(0, 4), after=tally(4, 4), state="fixed"),
        CaseOutcome(id="credit-note", before=tally(0, 4), after=tally(4, 4), state="fixed", held_out=True),
        CaseOutcome(id="two-pages", before=tally(1, 2), after=tally(3, 5), state="flaky"),
        CaseOutcome(id="old-rate", before=tally(0, 1), after=tally(0, 1), state="failed"),
    ]
    blocker = Blocker(
        cause="eval",
        cases=["old-rate"],
        detail=text or "The case expects 16% VAT, but its invoice says 18%.",
        next_step=text or "Read the patch, then run `upper approve invoice-total`.",
        tried=[text or "Correct the expected total"],
        diff=diff,
    )
    outcome = SkillOutcome(
        skill=text or "invoice-total", status="blocked", branch="upper/invoice-total-1", before=tally(1, 5),
        after=tally(3, 5), blockers=[blocker], cases=cases, attempts=attempts, notes=[text] if text else [],
        next_commands=["upper apply invoice-total"], fixer="openai/m", engines=["builtin"],
        spent=Spent(runs=31, tokens=48_200, cost_usd=cost, seconds=135),
    )  # fmt: skip
    failed = trial(vat, "FAIL", text=text or "It comes to about 120 EUR.")
    trials = RepairTrials(
        before=[trial("plain"), failed, failed], by_attempt={3: [trial(vat)] * 4}, after=[trial("plain"), trial(vat)]
    )
    return outcome, trials
