"""One self-contained HTML page for a run, a comparison or a repair."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from upper.report import words
from upper.report.compare import Comparison
from upper.report.page import Page, repair_page, trials_page
from upper.report.produced import FileShowcase
from upper.report.text import clean, diff_lines
from upper.report.verdicts import lift_detail
from upper.results.lift import measure_lift
from upper.results.repair import RepairTrials, SkillOutcome
from upper.results.run import Run
from upper.results.trial import Trial
from upper.suite.transcript import Entry
from upper.system.secrets import known_secrets
from upper.system.text import clip, plural

# Shared among a page's trials, so that it stays small enough to open. The result files keep everything.
TRANSCRIPT_CHARACTERS = 16_000_000
_TEMPLATES = Path(__file__).parent / "templates"


def run_html(run: Run) -> str:
    sides: dict[str, list[Trial]] = {"With skill": [], "Without skill": []}
    for trial in run.trials:
        sides["With skill" if trial.configuration == "with_skill" else "Without skill"].append(trial)
    page = trials_page([(label, trials) for label, trials in sides.items() if trials])
    return _render("run", page, run=run, spent=words.spent_on([run]), lift=measure_lift([run]), lift_detail=lift_detail)


def comparison_html(comparison: Comparison, runs: list[Run]) -> str:
    sides = [comparison.baseline, *comparison.candidates]
    page = trials_page([(side.label, run.primary) for side, run in zip(sides, runs, strict=True)])
    return _render("comparison", page, comparison=comparison)


def repair_html(outcome: SkillOutcome, trials: RepairTrials) -> str:
    return _render("repair", repair_page(outcome, trials), outcome=outcome, spent=outcome.spent)


def _render(name: str, page: Page, **values: Any) -> str:
    secrets = known_secrets()
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    template = _environment().get_template(f"{name}.html")
    return template.render(
        values,
        page=page,
        room=TRANSCRIPT_CHARACTERS // max(page.trial_count, 1),
        shown=lambda text, limit=20_000: clip(clean(text, secrets), limit),
        showcase=FileShowcase(),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _entry_text(entry: Entry) -> str:
    if entry.tool_call:
        return json.dumps(entry.tool_call.arguments, ensure_ascii=False, indent=2, default=str)
    return entry.tool_result.content if entry.tool_result else entry.content or ""


@cache
def _environment() -> Environment:
    """Every value is escaped. Text that is not ours also goes through `shown`, which cleans and clips it."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, diff_lines=diff_lines, entry_text=_entry_text, plural=plural)
    return environment
